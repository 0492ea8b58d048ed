//! Declares structs that shaders read, so that a test can compare their layouts with the shaders' own.

/// A `#[repr(C)]` plain-data struct. The shader's struct has the same name and fields, apart from `_padding`.
macro_rules! gpu_struct {
    ($(#[$attribute:meta])* $visibility:vis struct $name:ident {
        $($(#[$field_attribute:meta])* $field_visibility:vis $field:ident: $type:ty,)*
    }) => {
        $(#[$attribute])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, bytemuck::Pod, bytemuck::Zeroable)]
        #[repr(C)]
        $visibility struct $name {
            $($(#[$field_attribute])* $field_visibility $field: $type,)*
        }

        #[cfg(test)]
        inventory::submit!($crate::gpu_struct::StructLayout {
            name: stringify!($name),
            size: size_of::<$name>(),
            offsets: &[$((stringify!($field), std::mem::offset_of!($name, $field))),*],
        });
    };
}
pub(crate) use gpu_struct;

#[cfg(test)]
pub(crate) struct StructLayout {
    pub name: &'static str,
    pub size: usize,
    pub offsets: &'static [(&'static str, usize)],
}

#[cfg(test)]
inventory::collect!(StructLayout);
