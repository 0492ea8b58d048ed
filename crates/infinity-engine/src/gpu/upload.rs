//! Read-only data on the device, with the checksum that verifies its upload.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use wgpu::{BufferUsages, TextureFormat, TextureUsages};

use super::constants::PAGE_SHIFT;
use super::context::{GpuContext, describe_texture};
use crate::error::Result;
use crate::geometry::Size;
use crate::parallel;

/// The maximum size of the pending writes in the queue's staging memory.
const MAX_STAGED_BYTES: usize = 64 << 20;

#[derive(Debug)]
pub(crate) enum UploadedResource {
    Buffer(wgpu::Buffer),
    /// Data too large for a storage binding, in the layers of a texture.
    Pages(wgpu::TextureView),
}

#[derive(Debug)]
pub(crate) struct Upload {
    pub resource: UploadedResource,
    checksum: u32,
    is_verified: AtomicBool,
}

impl Upload {
    pub fn new<T: bytemuck::Pod>(gpu: &GpuContext, label: &str, data: &[T]) -> Result<Self> {
        // A binding cannot be empty.
        let placeholder = [T::zeroed(); 2];
        let bytes: &[u8] = bytemuck::cast_slice(if data.is_empty() { &placeholder } else { data });
        let buffer = gpu.create_buffer(label, bytes.len() as u64, BufferUsages::STORAGE | BufferUsages::COPY_DST);
        for (chunk, offset) in bytes.chunks(MAX_STAGED_BYTES).zip((0..).step_by(MAX_STAGED_BYTES)) {
            gpu.queue.write_buffer(&buffer, offset, chunk);
            if chunk.len() == MAX_STAGED_BYTES {
                flush_staging(gpu)?;
            }
        }
        Ok(Self {
            resource: UploadedResource::Buffer(buffer),
            checksum: compute_checksum(bytes),
            is_verified: false.into(),
        })
    }

    /// `T` is one texel, of two or four words.
    pub fn new_paged<T: bytemuck::Pod>(gpu: &GpuContext, label: &str, data: &[T]) -> Result<Self> {
        const PAGE_SIZE: u32 = 1 << PAGE_SHIFT;
        let format = if size_of::<T>() == 8 { TextureFormat::Rg32Uint } else { TextureFormat::Rgba32Uint };
        let row_count = (data.len() as u64).div_ceil(PAGE_SIZE.into()).max(1) as u32;
        let mut descriptor =
            describe_texture(label, Size::new(PAGE_SIZE, row_count.min(PAGE_SIZE))?, format, TextureUsages::COPY_DST);
        descriptor.size.depth_or_array_layers = row_count.div_ceil(PAGE_SIZE);
        let texture = gpu.device.create_texture(&descriptor);
        let page_length = (PAGE_SIZE * descriptor.size.height) as usize;
        for z in 0..descriptor.size.depth_or_array_layers {
            let mut page: Vec<T> = data.iter().skip(z as usize * page_length).take(page_length).copied().collect();
            page.resize(page_length, T::zeroed());
            gpu.queue.write_texture(
                wgpu::TexelCopyTextureInfo { origin: wgpu::Origin3d { x: 0, y: 0, z }, ..texture.as_image_copy() },
                bytemuck::cast_slice(&page),
                wgpu::TexelCopyBufferLayout {
                    bytes_per_row: Some(PAGE_SIZE * size_of::<T>() as u32),
                    ..Default::default()
                },
                wgpu::Extent3d { depth_or_array_layers: 1, ..descriptor.size },
            );
            flush_staging(gpu)?;
        }
        // A shader reads the missing alpha of a two-word texel as one.
        let alpha_sum = if size_of::<T>() == 8 {
            (page_length as u32).wrapping_mul(descriptor.size.depth_or_array_layers)
        } else {
            0
        };
        let view =
            wgpu::TextureViewDescriptor { dimension: Some(wgpu::TextureViewDimension::D2Array), ..Default::default() };
        let checksum = compute_checksum(bytemuck::cast_slice(data)).wrapping_add(alpha_sum);
        Ok(Self { resource: UploadedResource::Pages(texture.create_view(&view)), checksum, is_verified: false.into() })
    }

    pub fn as_binding(&self) -> wgpu::BindingResource<'_> {
        match &self.resource {
            UploadedResource::Buffer(buffer) => buffer.as_entire_binding(),
            UploadedResource::Pages(view) => wgpu::BindingResource::TextureView(view),
        }
    }

    /// The checksum, for the first submission that uses the data.
    pub(super) fn take_unverified_checksum(&self) -> Option<u32> {
        (!self.is_verified.swap(true, Relaxed)).then_some(self.checksum)
    }
}

fn flush_staging(gpu: &GpuContext) -> Result<()> {
    gpu.poll(Some(gpu.queue.submit([])))
}

/// The wrapping sum of 32-bit words, as `shaders/common/checksum.wesl` computes it.
pub(super) fn compute_checksum(bytes: &[u8]) -> u32 {
    const BYTES_PER_TASK: usize = 2 << 20;
    let sum_words =
        |chunk: &[u8]| chunk.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).fold(0, u32::wrapping_add);
    parallel::map(bytes.chunks(BYTES_PER_TASK).collect(), 1, sum_words).into_iter().fold(0, u32::wrapping_add)
}
