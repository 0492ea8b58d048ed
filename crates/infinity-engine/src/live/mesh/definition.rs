use std::sync::Arc;

use crate::error::{Error, Result};
use crate::geometry::Offset;
use crate::limits;

/// A corner of a [`Mesh`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Vertex {
    /// Where it is in the model.
    pub position: [f64; 3],
    /// The point that it carries, as a position in the scene's flat picture. The scene's center is
    /// the precise anchor, so the same mesh works at any depth.
    pub offset: Offset,
}

/// Triangles whose vertices carry points of the complex plane. Clones are cheap.
///
/// All of it shares one reference orbit, so it should show one connected piece of the plane.
///
/// ```
/// use infinity_engine::{Mesh, Offset, Vertex};
/// // Half of a drum, two units high, with a picture wrapped round it.
/// let drum = Mesh::grid(32, 1, |across, up| {
///     let (sin, cos) = (across * std::f64::consts::PI).sin_cos();
///     Vertex { position: [-cos, 2.0 * up, sin], offset: Offset { x: 1.57 * (across - 0.5), y: up - 0.5 } }
/// })?;
/// # Ok::<(), infinity_engine::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Mesh {
    pub(super) vertices: Arc<[Vertex]>,
    pub(super) triangles: Arc<[[u32; 3]]>,
}

impl PartialEq for Mesh {
    fn eq(&self, other: &Self) -> bool {
        (Arc::ptr_eq(&self.vertices, &other.vertices) || self.vertices == other.vertices)
            && (Arc::ptr_eq(&self.triangles, &other.triangles) || self.triangles == other.triangles)
    }
}

/// The largest coordinate, which leaves room for the products of three.
const MAX_COORDINATE: f64 = 1e30;

impl Mesh {
    /// Checks up to [`limits::TRIANGLES`] triangles. Both sides of each are drawn, unless the camera culls one.
    pub fn new(vertices: Vec<Vertex>, triangles: Vec<[u32; 3]>) -> Result<Self> {
        limits::check_range("triangles", triangles.len(), 0..=limits::TRIANGLES)?;
        limits::check_range("vertices", vertices.len(), 0..=3 * limits::TRIANGLES)?;
        if let Some(index) = triangles.as_flattened().iter().find(|&&index| index as usize >= vertices.len()) {
            return Err(Error::invalid("index", index, format!("the mesh has {} vertices", vertices.len())));
        }
        for &Vertex { position: [x, y, z], offset } in &vertices {
            check_finite("vertex", &[x, y, z, offset.x, offset.y])?;
        }
        Ok(Self { vertices: vertices.into(), triangles: triangles.into() })
    }

    /// A grid of `columns` by `rows` cells. `vertex` is given fractions across it and up it, from 0 to 1.
    pub fn grid(columns: u32, rows: u32, vertex: impl Fn(f64, f64) -> Vertex) -> Result<Self> {
        limits::check_range("cells", u64::from(columns) * u64::from(rows), 1..=limits::TRIANGLES as u64 / 2)?;
        let get_indices =
            |columns, rows| (0..rows).flat_map(move |row: u32| (0..columns).map(move |column: u32| (column, row)));
        let get_vertex = |(column, row): (u32, u32)| {
            vertex(f64::from(column) / f64::from(columns), f64::from(row) / f64::from(rows))
        };
        let get_triangles = |(column, row)| {
            let below = row * (columns + 1) + column;
            let above = (row + 1) * (columns + 1) + column;
            [[below, below + 1, above + 1], [below, above + 1, above]]
        };
        Self::new(
            get_indices(columns + 1, rows + 1).map(get_vertex).collect(),
            get_indices(columns, rows).flat_map(get_triangles).collect(),
        )
    }

    /// The scene's flat picture as a rectangle about the origin, facing along z, with x right and y up.
    pub fn print(width: f64, height: f64) -> Result<Self> {
        Self::grid(1, 1, |across, up| {
            let x = (across - 0.5) * width;
            let y = (up - 0.5) * height;
            Vertex { position: [x, y, 0.0], offset: Offset { x: x / height, y: y / height } }
        })
    }
}

pub(super) fn check_finite(key: &str, numbers: &[f64]) -> Result<()> {
    numbers.iter().try_for_each(|&number| limits::check_range(key, number, -MAX_COORDINATE..=MAX_COORDINATE))
}
