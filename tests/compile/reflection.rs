//! What is read out of SPIR-V.

use fanout::shader::{
    Access, BindingKind, DescriptorCount, ImageDimension, ImageFormat, ScalarKind, Struct, Type,
};

use crate::{interface, workgroup_size};

#[test]
fn access_follows_what_the_code_does() {
    let declarations = "
        buffer Data { uint count; float items[]; } data;
        layout(r32ui) uniform uimage2D image;
        void set(out uint target) { target = 1; }
        uint get(uint value) { return value; }
        void paint() { imageStore(image, ivec2(0), uvec4(0)); }
        void never_called() { data.count = imageAtomicAdd(image, ivec2(0), data.count); }";
    for (statement, name, access) in [
        ("get(data.count)", "data", Access::READ),
        ("data.items[3] = 1.0", "data", Access::WRITE),
        ("set(data.count)", "data", Access::WRITE),
        ("modf(1.5, data.items[0])", "data", Access::WRITE),
        ("data.count += 1", "data", Access::READ_WRITE),
        ("atomicMax(data.count, 1)", "data", Access::READ_WRITE),
        ("get(data.items.length())", "data", Access::NONE),
        ("imageLoad(image, ivec2(0))", "image", Access::READ),
        ("paint()", "image", Access::WRITE),
        (
            "imageAtomicOr(image, ivec2(0), 1)",
            "image",
            Access::READ_WRITE,
        ),
        ("imageSize(image)", "image", Access::NONE),
    ] {
        let interface = interface(&format!("{declarations}\nvoid main() {{ {statement}; }}"));
        let found: Vec<_> = interface
            .bindings
            .iter()
            .map(|binding| (binding.name(), binding.access))
            .collect();
        assert_eq!(found, [(name, access)], "{statement}");
    }
}

#[test]
fn access_follows_an_image_through_a_parameter() {
    let interface = interface(
        "uniform writeonly image2D images[3];
        void paint(writeonly image2D target) { imageStore(target, ivec2(0), vec4(0)); }
        void main() { paint(images[1]); }",
    );
    let images = &interface.bindings[0];
    assert_eq!(images.access, Access::WRITE);
    assert!(matches!(&images.count, DescriptorCount::Array(count) if count.default_value() == 3));
}

fn members(layout: &Struct) -> Vec<(&str, u32, String)> {
    let members = layout.members.iter();
    members
        .map(|member| (member.name.as_str(), member.offset, member.ty.to_string()))
        .collect()
}

#[test]
fn types_come_with_their_offsets_and_strides() {
    let interface = interface(
        "struct Body { float mass; vec3 position; mat2x3 spin; ivec2 grid[2][3]; };
        buffer Bodies { uint count; Body bodies[]; };
        void main() { bodies[0].mass = 1.0; }",
    );
    let block = interface.binding("Bodies").unwrap().block().unwrap();
    let (array, stride) = block.runtime_array().unwrap();
    assert_eq!((array.offset, stride), (16, 112));
    let Type::Array { element, .. } = &array.ty else {
        panic!("{array:?}")
    };
    let Type::Struct(body) = &**element else {
        panic!("{element:?}")
    };
    let expected = [
        ("mass", 0, "float"),
        ("position", 16, "vec3"),
        ("spin", 32, "mat2x3"),
        ("grid", 64, "ivec2[2][3]"),
    ];
    assert_eq!(
        members(body),
        expected.map(|(name, offset, ty)| (name, offset, ty.to_owned()))
    );
}

#[test]
fn constants_say_whether_they_are_used() {
    let interface = interface(
        "layout(push_constant) uniform Push { float idle; layout(row_major) mat2x3 turn; } push;
        uniform Scene { float gain; vec2 spare[2]; };
        buffer Out { float result; };
        void main() { result = push.turn[0].x * gain; }",
    );
    let used = |block: &Struct| {
        block
            .members
            .iter()
            .map(|member| member.used)
            .collect::<Vec<_>>()
    };
    let push = interface.push_constants.as_ref().unwrap();
    assert_eq!(
        (push.instance_name.as_deref(), push.layout.size()),
        (Some("push"), 32)
    );
    assert_eq!(used(&push.layout), [false, true]);
    let scene = interface.binding("Scene").unwrap().block().unwrap();
    assert_eq!((used(scene), scene.size()), (vec![true, false], 48));
}

#[test]
fn every_kind_of_descriptor_is_told_apart() {
    let interface = interface(
        "#version 460
        #extension GL_EXT_nonuniform_qualifier : require
        layout(rgba16f) uniform image3D volume;
        uniform utexture2DArray layers;
        uniform sampler nearest;
        uniform samplerCube skies[];
        layout(r32f) uniform imageBuffer texels;
        uniform samplerBuffer table;
        void main() {
            vec4 sum = textureLod(skies[gl_WorkGroupID.x], vec3(1), 0) + texelFetch(table, 0) + imageLoad(texels, 0);
            imageStore(volume, ivec3(0), sum + textureLod(usampler2DArray(layers, nearest), vec3(0), 0));
        }",
    );
    let kind = |name| &interface.binding(name).unwrap().kind;
    assert!(matches!(kind("volume"), BindingKind::StorageImage(image)
        if image.dimension == ImageDimension::D3 && image.format() == Some(ImageFormat::Rgba16f)));
    assert!(matches!(kind("layers"), BindingKind::SampledImage(image)
        if image.arrayed && image.texel.kind == ScalarKind::Uint && image.format().is_none()));
    assert!(
        matches!(kind("skies"), BindingKind::CombinedImageSampler(image) if image.dimension == ImageDimension::Cube)
    );
    assert!(matches!(kind("nearest"), BindingKind::Sampler));
    assert!(matches!(kind("texels"), BindingKind::StorageTexelBuffer(_)));
    assert!(matches!(kind("table"), BindingKind::UniformTexelBuffer(_)));
    assert_eq!(
        interface.binding("skies").unwrap().count,
        DescriptorCount::Unbounded
    );
    assert_eq!(interface.extensions, ["SPV_EXT_descriptor_indexing"]);
}

#[test]
fn an_acceleration_structure_keeps_its_number() {
    let interface = interface(
        "#version 460
        #extension GL_EXT_ray_query : require
        buffer Out { uint hit; };
        layout(binding = 0) uniform accelerationStructureEXT scene;
        void main() {
            rayQueryEXT query;
            rayQueryInitializeEXT(query, scene, 0, 255, vec3(0), 0.0, vec3(1), 1.0);
            hit = uint(rayQueryProceedEXT(query));
        }",
    );
    let numbers: Vec<_> = interface
        .bindings
        .iter()
        .map(|found| (found.name(), found.binding))
        .collect();
    assert_eq!(numbers, [("scene", 0), ("hit", 1)]);
}

#[test]
fn sizes_follow_specialization_constants() {
    let interface = interface(
        "layout(local_size_x_id = 7, local_size_x = 16, local_size_y = 2) in;
        layout(constant_id = 1) const uint BINS = 10;
        layout(constant_id = 2) const bool WIDE = true;
        shared uint flag;
        shared vec3 tile[gl_WorkGroupSize.x * 2];
        shared uint bins[WIDE ? BINS + 1 : 1];
        void main() { flag = 0; tile[0] = vec3(0); for (uint i = 0; i < BINS; i++) bins[i] = 0; }",
    );
    assert_eq!(workgroup_size(&interface), [16, 2, 1]);
    assert_eq!(interface.workgroup_size[0].specialization_id(), Some(7));
    assert_eq!(
        interface.shared_bytes.default_value(),
        16 + 32 * 16 + 11 * 4
    );
    let chosen = |id| {
        [(7, 64), (1, 100)]
            .iter()
            .find(|pair| pair.0 == id)
            .map(|pair| pair.1)
    };
    assert_eq!(
        interface.shared_bytes.value(&chosen),
        16 + 128 * 16 + 101 * 4
    );
    assert_eq!(
        interface
            .shared_bytes
            .value(&|id| (id == 1).then_some(1 << 30)),
        u32::MAX
    );
    let constants: Vec<_> = interface
        .specialization_constants
        .iter()
        .map(|constant| (constant.id, constant.name.as_deref(), constant.default_bits))
        .collect();
    assert_eq!(
        constants,
        [(1, Some("BINS"), 10), (2, Some("WIDE"), 1), (7, None, 16)]
    );
    assert!(interface.has_loop);
}

#[test]
fn buffer_references_show_their_blocks_and_access() {
    let declarations = "
        #extension GL_EXT_buffer_reference : require
        layout(buffer_reference) buffer Link;
        layout(buffer_reference) buffer Link { Link next; uint value; };
        layout(push_constant) uniform Push { Link head; };
        uint peek(Link link) { return link.next.value; }";
    for (statement, access) in [
        ("Link copy = head", Access::NONE),
        ("peek(head)", Access::READ),
        ("Link copy = head; copy.value = 1", Access::WRITE),
        ("atomicAdd(head.value, 1)", Access::READ_WRITE),
    ] {
        let interface = interface(&format!("{declarations}\nvoid main() {{ {statement}; }}"));
        assert_eq!(interface.reference_access, access, "{statement}");
        let [link] = interface.referenced_blocks.as_slice() else {
            panic!("{interface:?}")
        };
        assert_eq!(
            members(link),
            [
                ("next", 0, "Link".to_owned()),
                ("value", 8, "uint".to_owned())
            ]
        );
    }
}
