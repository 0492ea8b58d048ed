//! The parts of a mesh that are in view, each with an exact map from pixels to the plane.
//!
//! A rasterizer's own interpolation is good to a few parts in a million of a whole triangle, which
//! is many pixels once the camera is close. So triangles are clipped and solved here, in `f64`.

use glam::{DMat2, DMat3, DMat4, DVec2, DVec3, DVec4, Vec3Swizzles, Vec4Swizzles};
use wgpu::Face;

use super::definition::Mesh;
use crate::geometry::{Size, Tile, Transform};

/// A model-view-projection matrix and its viewport size.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(in crate::live) struct Camera {
    pub to_clip: DMat4,
    pub grid: Size,
}

impl Camera {
    /// A pixel position in homogeneous coordinates.
    fn to_pixel(self, clip: DVec4) -> DVec3 {
        (DVec2::new(clip.w + clip.x, clip.w - clip.y) * self.grid.as_dvec2() / 2.0).extend(clip.w)
    }
}

/// The structure of `shaders/mesh/triangle.wesl`.
#[derive(Clone, Copy, Debug)]
pub(in crate::live) struct Homography {
    linear: DMat2,
    value: DVec2,
    perspective: DVec2,
}

impl Homography {
    /// Maps every pixel to a position outside any image.
    const OFF_SCREEN: Self = Self { linear: DMat2::ZERO, value: DVec2::splat(-1e6), perspective: DVec2::ZERO };

    /// A homography, measured from `center`, if it is finite there.
    fn from_matrix(map: DMat3, center: DVec2) -> Option<Self> {
        let homogeneous = map * center.extend(1.0);
        let value = homogeneous.xy() / homogeneous.z;
        let [right, down] = [map.x_axis, map.y_axis].map(|axis| (axis.xy() - value * axis.z) / homogeneous.z);
        let linear = DMat2::from_cols(right, down);
        let perspective = DVec2::new(map.x_axis.z, map.y_axis.z) / homogeneous.z;
        (homogeneous.z > 0.0 && linear.is_finite() && value.is_finite() && perspective.is_finite()).then_some(Self {
            linear,
            value,
            perspective,
        })
    }

    /// The value at `offset`, and the minimum singular value of the Jacobian there.
    pub fn apply(&self, offset: DVec2) -> (DVec2, f64) {
        let scale = (1.0 + self.perspective.dot(offset)).recip();
        let change = self.linear * offset * scale;
        let local = (self.linear - DMat2::from_cols(change * self.perspective.x, change * self.perspective.y)) * scale;
        (self.value + change, Transform(local).singular_values().0)
    }

    fn pack(self) -> packed::Homography {
        packed::Homography {
            linear: self.linear.as_mat2().to_cols_array(),
            value: self.value.as_vec2().into(),
            perspective: self.perspective.as_vec2().into(),
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub(in crate::live) struct ClippedTriangle {
    clip_vertices: [DVec4; 3],
    pub pixels: [DVec2; 3],
    pub center: DVec2,
    /// To positions in the scene's picture.
    pub offset: Homography,
    to_history: Homography,
}

pub(in crate::live) mod packed {
    use crate::gpu_struct::gpu_struct;

    gpu_struct! {
        pub struct Homography {
            pub linear: [f32; 4],
            pub value: [f32; 2],
            pub perspective: [f32; 2],
        }
    }

    gpu_struct! {
        pub struct PackedTriangle {
            pub vertices: [[f32; 4]; 3],
            pub to_offset: Homography,
            pub to_history: Homography,
            pub center: [f32; 2],
            pub _padding: [f32; 2],
        }
    }
}

/// Takes positions in the scene's picture to samples right and down from the reference.
#[derive(Clone, Copy, Debug, Default)]
pub(in crate::live) struct UvToSampleTransform {
    pub reference: DVec2,
    pub samples_per_height: f64,
}

impl ClippedTriangle {
    pub fn pack(&self, transform: UvToSampleTransform) -> packed::PackedTriangle {
        let scale = DMat2::from_diagonal(DVec2::new(1.0, -1.0) * transform.samples_per_height);
        let Homography { linear, value, perspective } = self.offset;
        packed::PackedTriangle {
            vertices: self.clip_vertices.map(|vertex| vertex.as_vec4().into()),
            to_offset: Homography { linear: scale * linear, value: scale * (value - transform.reference), perspective }
                .pack(),
            to_history: self.to_history.pack(),
            center: self.center.as_vec2().into(),
            _padding: [0.0; 2],
        }
    }

    /// The depth at a pixel position, if the triangle covers it.
    pub fn get_depth(&self, position: DVec2) -> Option<f64> {
        let [a, b, c] = self.pixels.map(|vertex| vertex - position);
        let weights = DVec3::new(b.perp_dot(c), c.perp_dot(a), a.perp_dot(b)) / (b - a).perp_dot(c - a);
        weights.cmpge(DVec3::ZERO).all().then(|| weights.dot(self.clip_vertices.map(|vertex| vertex.z).into()))
    }
}

/// The signed distance of `clip` from each frustum plane, positive inside.
fn get_plane_distances(clip: DVec4) -> [f64; 6] {
    [clip.w + clip.x, clip.w - clip.x, clip.w + clip.y, clip.w - clip.y, clip.z, clip.w - clip.z]
}

/// Clips a polygon to the frustum. Adjacent polygons split a shared edge at the same points, so there are no cracks.
fn clip_polygon(polygon: &mut Vec<DVec4>, scratch: &mut Vec<DVec4>) {
    for plane in 0..6 {
        let get_distance = |point: DVec4| get_plane_distances(point)[plane];
        if polygon.iter().all(|&point| get_distance(point) >= 0.0) {
            continue;
        }
        scratch.clear();
        for (&from, &to) in polygon.iter().zip(polygon.iter().cycle().skip(1)) {
            let [is_inside, is_next_inside] = [from, to].map(|point| get_distance(point) >= 0.0);
            scratch.extend(is_inside.then_some(from));
            if is_inside != is_next_inside {
                let (inner, outer) = if is_inside { (from, to) } else { (to, from) };
                scratch.push(inner.lerp(outer, get_distance(inner) / (get_distance(inner) - get_distance(outer))));
            }
        }
        std::mem::swap(polygon, scratch);
    }
}

/// The triangles of `mesh` clipped to the frustum of `camera`, with their reprojection to `previous`.
pub(in crate::live) fn clip_mesh(
    mesh: &Mesh,
    camera: Camera,
    previous: Option<Camera>,
    cull_mode: Option<Face>,
) -> Vec<ClippedTriangle> {
    let mut triangles = Vec::new();
    let mut polygon = Vec::new();
    let mut scratch = Vec::new();
    for triangle in mesh.triangles.iter() {
        let vertices = triangle.map(|index| mesh.vertices[index as usize]);
        let project = |camera: Camera| vertices.map(|vertex| camera.to_clip * DVec3::from(vertex.position).extend(1.0));
        let to_matrix = |[a, b, c]: [DVec3; 3]| DMat3::from_cols(a, b, c);
        let clip_vertices = project(camera);
        polygon.splice(.., clip_vertices);
        clip_polygon(&mut polygon, &mut scratch);
        if polygon.len() < 3 || polygon.iter().any(|point| point.w <= 0.0) {
            continue;
        }
        let to_pixel = to_matrix(clip_vertices.map(|vertex| camera.to_pixel(vertex)));
        // Pixel rows count downward, so a counterclockwise triangle has a negative determinant.
        let face = if to_pixel.determinant() < 0.0 { Face::Front } else { Face::Back };
        let Some(to_weights) = to_pixel.try_inverse().filter(|_| cull_mode != Some(face)) else {
            continue;
        };
        let to_offset =
            to_matrix(vertices.map(|vertex| DVec3::new(vertex.offset.x, vertex.offset.y, 1.0))) * to_weights;
        let to_previous =
            previous.map(|previous| to_matrix(project(previous).map(|vertex| previous.to_pixel(vertex))) * to_weights);
        triangles.extend(polygon[1..].windows(2).filter_map(|pair| {
            let clip_vertices = [polygon[0], pair[0], pair[1]].map(|point| (point.xyz() / point.w).extend(1.0));
            let pixels = clip_vertices.map(|vertex| camera.to_pixel(vertex).xy());
            let center = (pixels.iter().sum::<DVec2>() / 3.0).as_vec2().as_dvec2();
            let to_history =
                to_previous.and_then(|map| Homography::from_matrix(map, center)).unwrap_or(Homography::OFF_SCREEN);
            Some(ClippedTriangle {
                clip_vertices,
                pixels,
                center,
                offset: Homography::from_matrix(to_offset, center)?,
                to_history,
            })
        }));
    }
    triangles
}

/// The pixels of `grid` that triangles may cover.
pub(in crate::live) fn get_bounds(triangles: &[ClippedTriangle], grid: Size) -> Tile {
    let pixels = || triangles.iter().flat_map(|triangle| triangle.pixels);
    let low = pixels().fold(grid.as_dvec2() - 1.0, DVec2::min).max(DVec2::ZERO).as_uvec2();
    let high = pixels().fold(DVec2::ZERO, DVec2::max).ceil().min(grid.as_dvec2()).as_uvec2().max(low + 1);
    Tile { x: low.x, y: low.y, width: high.x - low.x, height: high.y - low.y }
}
