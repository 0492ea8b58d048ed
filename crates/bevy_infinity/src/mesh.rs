//! Converts Bevy's meshes to the engine's.

use bevy::math::DAffine2;
use bevy::mesh::{MeshVertexAttribute, PrimitiveTopology, VertexAttributeValues};
use bevy::prelude::*;
use infinity_engine::{Error, Offset, Result, Vertex};

use crate::material::FractalMaterial;

/// Takes a mesh's UVs to picture heights from the picture's center, with y up.
pub(crate) fn get_uv_mapping(material: &FractalMaterial) -> DAffine2 {
    let scale = DAffine2::from_cols_array(&[material.extension.aspect_ratio, 0.0, 0.0, -1.0, 0.0, 0.0]);
    scale * DAffine2::from_translation([-0.5; 2].into()) * material.base.uv_transform.as_daffine2()
}

pub(crate) fn convert_mesh(mesh: &Mesh, uv_mapping: DAffine2) -> Result<infinity_engine::Mesh> {
    let topology = mesh.primitive_topology();
    if topology != PrimitiveTopology::TriangleList {
        return Err(Error::invalid("topology", format!("{topology:?}"), "must be TriangleList"));
    }
    let VertexAttributeValues::Float32x3(positions) = get_attribute(mesh, Mesh::ATTRIBUTE_POSITION)? else {
        return Err(Error::invalid("attribute", Mesh::ATTRIBUTE_POSITION.name, "must be Float32x3"));
    };
    let VertexAttributeValues::Float32x2(uvs) = get_attribute(mesh, Mesh::ATTRIBUTE_UV_0)? else {
        return Err(Error::invalid("attribute", Mesh::ATTRIBUTE_UV_0.name, "must be Float32x2"));
    };
    let create_vertex = |(position, uv): (&[f32; 3], &[f32; 2])| {
        let [x, y] = uv_mapping.transform_point2(uv.map(f64::from).into()).into();
        Vertex { position: position.map(f64::from), offset: Offset { x, y } }
    };
    let indices: Vec<_> = match mesh.try_indices() {
        Ok(indices) => indices.iter().map(|index| index as u32).collect(),
        Err(_) => (0..positions.len() as u32).collect(),
    };
    infinity_engine::Mesh::new(positions.iter().zip(uvs).map(create_vertex).collect(), indices.as_chunks().0.to_vec())
}

fn get_attribute(mesh: &Mesh, attribute: MeshVertexAttribute) -> Result<&VertexAttributeValues> {
    mesh.try_attribute(attribute).map_err(|cause| Error::invalid("attribute", attribute.name, cause))
}

#[cfg(test)]
mod tests {
    use bevy::math::Affine2;
    use infinity_engine::Scene;

    use super::*;
    use crate::material::FractalExtension;

    #[test]
    fn uv_mapping_applies_the_uv_transform_then_the_aspect_ratio() {
        let base = StandardMaterial { uv_transform: Affine2::from_scale(Vec2::splat(2.0)), ..default() };
        let mapping =
            get_uv_mapping(&FractalMaterial { base, extension: FractalExtension::new(Scene::default(), 3.0) });
        assert_eq!(mapping.transform_point2([0.0; 2].into()).to_array(), [-1.5, 0.5]);
        assert_eq!(mapping.transform_point2([0.5; 2].into()).to_array(), [1.5, -0.5]);
    }

    #[test]
    fn mesh_without_indices_equals_one_with_sequential_indices() {
        let indexed = Mesh::from(Triangle2d::default());
        let expected = convert_mesh(&indexed, DAffine2::IDENTITY).unwrap();
        assert_eq!(convert_mesh(&indexed.with_removed_indices(), DAffine2::IDENTITY).unwrap(), expected);
    }

    #[test]
    fn unsupported_meshes_are_errors() {
        let get_message = |mesh: Mesh| convert_mesh(&mesh, DAffine2::IDENTITY).unwrap_err().to_string();
        let without_uvs = Mesh::from(Rectangle::default()).with_removed_attribute(Mesh::ATTRIBUTE_UV_0);
        assert!(get_message(without_uvs).contains(Mesh::ATTRIBUTE_UV_0.name));
        assert!(get_message(Mesh::new(PrimitiveTopology::LineList, default())).contains("LineList"));
    }
}
