//! Writes `#[repr(C)]` Rust structs with the layouts of a shader's GLSL structs and blocks.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::fmt::Write;

use crate::shader::{LIBRARY_PREFIX, Member, Scalar, ScalarKind, Shader, Struct, Type};

/// Rust source for the shader's records, buffer elements and blocks.
pub(super) fn generate(shader: &Shader) -> String {
    let Roots { elements, blocks } = roots(shader);
    let mut generator = Generator::default();
    for &(element, stride) in &elements {
        generator.note_element(element, stride);
    }
    for (block, _) in &blocks {
        generator.note_members(block);
    }
    // The first layout of a struct gets its plain name, so records and elements come first.
    for &(element, stride) in &elements {
        generator.element(element, stride);
    }
    for (block, size) in &blocks {
        generator.define(block, *size);
    }
    generator.source
}

/// The types that a host reads and writes whole.
struct Roots<'a> {
    /// Records and the elements of runtime arrays, with their strides.
    elements: Vec<(&'a Type, u32)>,
    /// Each block less its runtime array, with its size.
    blocks: Vec<(Struct, u32)>,
}

fn roots(shader: &Shader) -> Roots<'_> {
    let records = shader
        .graph()
        .into_iter()
        .flat_map(|graph| graph.elements());
    let mut elements: Vec<_> = records.map(|record| (&record.ty, record.stride)).collect();
    let mut heads = Vec::new();
    let blocks = shader.entries().iter().flat_map(|entry| {
        let interface = entry.interface();
        let buffers = interface
            .bindings
            .iter()
            .filter_map(|binding| binding.block());
        let push_constants = interface.push_constants.iter().map(|block| &block.layout);
        buffers
            .chain(push_constants)
            .chain(&interface.referenced_blocks)
    });
    for block in blocks.filter(|block| !is_the_librarys(&block.name)) {
        let mut head = block.clone();
        if let Some((
            Member {
                ty: Type::Array { element, .. },
                ..
            },
            stride,
        )) = block.runtime_array()
        {
            elements.push((&**element, stride));
            head.members.pop();
        }
        if !head
            .members
            .iter()
            .all(|member| is_the_librarys(&member.name))
        {
            heads.push((head, block.size()));
        }
    }
    Roots {
        elements,
        blocks: heads,
    }
}

fn is_the_librarys(name: &str) -> bool {
    name.starts_with(LIBRARY_PREFIX)
}

/// A Rust type.
#[derive(Clone)]
struct Rust {
    name: String,
    size: u32,
    alignment: u32,
}

impl Rust {
    fn scalar(Scalar { kind, bytes }: Scalar) -> Self {
        let letter = match kind {
            ScalarKind::Int => 'i',
            ScalarKind::Float if bytes >= 4 => 'f',
            // Rust has no 16-bit float yet, so those are their bits.
            ScalarKind::Float | ScalarKind::Uint | ScalarKind::Bool => 'u',
        };
        Self {
            name: format!("{letter}{}", bytes * 8),
            size: bytes,
            alignment: bytes,
        }
    }

    fn repeated(self, length: u32) -> Self {
        Self {
            name: format!("[{}; {length}]", self.name),
            size: self.size.saturating_mul(length),
            ..self
        }
    }

    /// As many of a scalar as span `stride`.
    fn filling(scalar: Scalar, stride: u32) -> Self {
        Self::scalar(scalar).repeated(stride / scalar.bytes)
    }
}

#[derive(Default)]
struct Generator {
    source: String,
    /// The strides that each struct has as an array's element.
    strides: HashMap<Struct, BTreeSet<u32>>,
    /// By GLSL name and Rust fields.
    defined: HashMap<(String, String), Rust>,
    names: HashSet<String>,
}

impl Generator {
    fn note_element(&mut self, element: &Type, stride: u32) {
        if let Type::Struct(layout) = element {
            self.strides
                .entry(layout.clone())
                .or_default()
                .insert(stride);
        }
        self.note(element);
    }

    fn note(&mut self, ty: &Type) {
        match ty {
            Type::Array {
                element, stride, ..
            } => self.note_element(element, *stride),
            Type::Struct(layout) => self.note_members(layout),
            _ => {}
        }
    }

    fn note_members(&mut self, layout: &Struct) {
        for member in &layout.members {
            self.note(&member.ty);
        }
    }

    /// A type that is exactly `stride` bytes long.
    fn element(&mut self, element: &Type, stride: u32) -> Rust {
        match element {
            Type::Struct(layout) => self.define(layout, stride),
            _ if element.size() == stride => self.field(element, stride),
            Type::Scalar(scalar) | Type::Vector { scalar, .. } => Rust::filling(*scalar, stride),
            _ => Rust::filling(DEVICE_ADDRESS, stride),
        }
    }

    /// The type of a member that has `room` bytes before the next.
    fn field(&mut self, ty: &Type, room: u32) -> Rust {
        match ty {
            Type::Scalar(scalar) => Rust::scalar(*scalar),
            Type::Vector { scalar, length } => Rust::scalar(*scalar).repeated(*length),
            Type::Matrix {
                scalar,
                columns,
                rows,
                stride,
                row_major,
            } => {
                Rust::filling(*scalar, *stride).repeated(if *row_major { *rows } else { *columns })
            }
            Type::Array {
                element,
                length,
                stride,
            } => self.element(element, *stride).repeated(length.unwrap_or(0)),
            Type::Struct(layout) => {
                // Where there is room, a struct is the same Rust type inside another as in an array.
                let strides = self.strides.get(layout);
                let stride = strides.and_then(|strides| strides.range(..=room).next());
                self.define(layout, stride.copied().unwrap_or(0))
            }
            Type::Reference { .. } => Rust::scalar(DEVICE_ADDRESS),
        }
    }

    /// A struct that is padded to `least_size` bytes. It is written out the first time it is asked for.
    fn define(&mut self, layout: &Struct, least_size: u32) -> Rust {
        let mut members: Vec<_> = layout.members.iter().collect();
        members.sort_by_key(|member| member.offset);
        let mut fields = String::new();
        let (mut end, mut alignment) = (0, 1);
        for (index, member) in members.iter().enumerate() {
            let limit = members
                .get(index + 1)
                .map_or(least_size, |next| next.offset);
            let rust = self.field(&member.ty, limit.saturating_sub(member.offset));
            pad(&mut fields, end, member.offset);
            let (glsl, name) = (&member.ty, identifier(&member.name));
            let _ = writeln!(fields, "    /// `{glsl}` at byte {}.", member.offset);
            let _ = writeln!(fields, "    pub {name}: {},", rust.name);
            end = member.offset.saturating_add(rust.size);
            alignment = rust.alignment.max(alignment);
        }
        let size = end
            .max(least_size)
            .checked_next_multiple_of(alignment)
            .unwrap_or(u32::MAX);
        pad(&mut fields, end, size);

        let key = (layout.name.clone(), fields);
        if let Some(known) = self.defined.get(&key) {
            return known.clone();
        }
        let mut name = layout.name.clone();
        while !self.names.insert(name.clone()) {
            name = format!("{name}_{size}");
        }
        let rust = Rust {
            name: identifier(&name),
            size,
            alignment,
        };
        self.source
            .push_str(&definition(&layout.name, &rust, &key.1));
        self.defined.insert(key, rust.clone());
        rust
    }
}

const DEVICE_ADDRESS: Scalar = Scalar {
    kind: ScalarKind::Uint,
    bytes: 8,
};

fn pad(fields: &mut String, from: u32, to: u32) {
    if from < to {
        let _ = writeln!(
            fields,
            "    /// Unused.\n    pub __padding_{from}: [u8; {}],",
            to - from
        );
    }
}

/// A GLSL name as Rust takes it, keyword or not.
fn identifier(name: &str) -> String {
    match name {
        "_" | "crate" | "self" | "Self" | "super" => format!("{name}_"),
        _ => format!("r#{name}"),
    }
}

fn definition(glsl_name: &str, Rust { name, size, .. }: &Rust, fields: &str) -> String {
    format!(
        r#"/// GLSL's `{glsl_name}`, in {size} bytes.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, ::fanout::bytemuck::Pod, ::fanout::bytemuck::Zeroable)]
#[bytemuck(crate = "::fanout::bytemuck")]
#[allow(dead_code, non_camel_case_types, non_snake_case, clippy::pub_underscore_fields)]
pub struct {name} {{
{fields}}}

impl ::core::default::Default for {name} {{
    fn default() -> Self {{
        ::fanout::bytemuck::Zeroable::zeroed()
    }}
}}

"#
    )
}
