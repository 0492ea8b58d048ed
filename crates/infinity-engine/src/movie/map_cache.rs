//! A directory that caches the samples and the survey of exponential maps.
//!
//! A file's name is a hash of everything that its content depends on. It is written atomically and ends with a
//! checksum, so scenes and concurrent jobs can share a directory, and a damaged file is computed again.

use std::fs;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use zlib_rs::adler32::adler32;
use zlib_rs::crc32::crc32;

use crate::error::{Error, Result};
use crate::files::{OutputFile, to_write_error};

pub(super) struct MapCache {
    directory: PathBuf,
    /// The part of the key that all of a movie's files share.
    scene_key: String,
}

impl MapCache {
    pub fn open(directory: &Path, scene_key: String) -> Result<Self> {
        match fs::create_dir(directory) {
            Err(cause) if !directory.is_dir() => Err(to_write_error(directory)(cause)),
            _ => Ok(Self { directory: directory.into(), scene_key }),
        }
    }

    fn get_path(&self, key: &str) -> PathBuf {
        let bytes = [self.scene_key.as_bytes(), key.as_bytes()].concat();
        self.directory.join(format!("{:08x}{:08x}.samples", crc32(0, &bytes), adler32(1, &bytes)))
    }

    /// The data that was stored under `key`, unless it is missing or damaged.
    pub fn read<T: bytemuck::Pod>(&self, key: &str) -> Result<Option<Vec<T>>> {
        let path = self.get_path(key);
        let bytes = match fs::read(&path) {
            Err(cause) if cause.kind() == ErrorKind::NotFound => return Ok(None),
            result => result.map_err(|cause| Error::Read { path, cause })?,
        };
        let intact = bytes.split_last_chunk().filter(|&(data, checksum)| compute_checksum(key, data) == *checksum);
        Ok(intact.map(|(data, _)| bytemuck::pod_collect_to_vec(data)))
    }

    pub fn write<T: bytemuck::Pod>(&self, key: &str, data: &[T]) -> Result<()> {
        let bytes = bytemuck::cast_slice(data);
        let output = OutputFile::create(self.get_path(key))?;
        output.commit(|file| file.write_all(bytes).and_then(|()| file.write_all(&compute_checksum(key, bytes))))
    }
}

fn compute_checksum(key: &str, data: &[u8]) -> [u8; 4] {
    crc32(crc32(0, key.as_bytes()), data).to_le_bytes()
}
