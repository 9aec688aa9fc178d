//! Storage images, textures, and colour spaces.

use fanout::gpu::{Format, Image, ImageDesc, SamplerDesc};
use fanout::kernel::BindingFault;

use crate::support::image_of;
use crate::{fault, kernels, run_once, support};

type Rgba = [u8; 4];

#[track_caller]
pub fn assert_near(found: &[u8], expected: &[u8]) {
    let is_near = found.len() == expected.len()
        && found.iter().zip(expected).all(|(a, b)| a.abs_diff(*b) <= 1);
    assert!(is_near, "{found:?} is not within 1 of {expected:?}");
}

#[test]
fn groups_paint_the_corner_at_the_origin() {
    let gpu = support::gpu();
    let source = "
        #pragma kernel Paint size(8, 8)
        layout(rgba8) uniform image2D canvas;
        void Paint() { imageStore(canvas, ivec2(gl_GlobalInvocationID), vec4(1, 0, 0, 1)); }";
    let kernels = kernels(&gpu, source);
    let paint = kernels.find("Paint").unwrap();
    for (groups, painted) in [(32, 65_536), (16, 16_384)] {
        let canvas = gpu
            .image(&ImageDesc::new_2d(Format::R8G8B8A8_UNORM, 256, 256))
            .unwrap();
        let pending = gpu.run(|recorder| {
            kernels
                .dispatch(&paint)
                .with("canvas", &canvas)
                .groups(recorder, [groups, groups, 1])?;
            recorder.read_image::<Rgba>(&canvas)
        });
        let texels = pending.unwrap().get().unwrap();
        let red: Vec<_> = (0..65_536)
            .filter(|&index| texels[index as usize] == [255, 0, 0, 255])
            .collect();
        assert_eq!(red.len(), painted);
        assert!(
            red.iter()
                .all(|index| index % 256 < groups * 8 && index / 256 < groups * 8)
        );
    }
}

const HALVE: &str = "
    #pragma kernel Loaded size(1)
    #pragma kernel Sampled size(1)
    layout(rgba8) uniform image2D source;
    layout(rgba8) uniform image2D target;
    uniform sampler2D picture;
    void Loaded() { imageStore(target, ivec2(0), imageLoad(source, ivec2(0)) / 2); }
    void Sampled() { imageStore(target, ivec2(0), textureLod(picture, vec2(0.5), 0) / 2); }";

#[test]
fn colour_is_linear_inside_a_kernel_whichever_side_is_srgb() {
    let gpu = support::gpu();
    let mut kernels = kernels(&gpu, HALVE);
    let sampler = gpu.sampler(SamplerDesc::NEAREST).unwrap();
    let (srgb, linear) = (Format::R8G8B8A8_SRGB, Format::R8G8B8A8_UNORM);
    for (from, to, expected) in [
        (srgb, srgb, [137, 4, 188, 94]),
        (srgb, linear, [64, 0, 128, 94]),
        (linear, srgb, [163, 34, 188, 94]),
        (linear, linear, [94, 4, 128, 94]),
    ] {
        let source = image_of::<Rgba>(&gpu, from, 1, &[[188, 8, 255, 188]]);
        kernels.set("source", &source).unwrap();
        kernels.set("picture", (&source, &sampler)).unwrap();
        for kernel in ["Loaded", "Sampled"] {
            let target = image_of::<Rgba>(&gpu, to, 1, &[[0; 4]]);
            kernels.set("target", &target).unwrap();
            run_once(&gpu, &kernels, kernel).unwrap();
            assert_near(&gpu.download_image::<Rgba>(&target).unwrap()[0], &expected);
        }
    }
}

#[test]
fn every_srgb_value_survives_a_load_and_a_store_in_place_even_above_the_group_limit() {
    let gpu = support::gpu_with(|builder| {
        builder.lower(|capabilities| capabilities.limits.group_count = [16; 3])
    });
    let source = "
        layout(local_size_x = 1) in;
        layout(rgba8) uniform image2D canvas;
        void main() { ivec2 at = ivec2(gl_GlobalInvocationID); imageStore(canvas, at, imageLoad(canvas, at).gbra); }";
    let kernels = kernels(&gpu, source);
    let texels: Vec<Rgba> = (0..=255)
        .map(|value| [value, 255 - value, value / 2, value])
        .collect();
    let (canvas, main) = (
        image_of(&gpu, Format::R8G8B8A8_SRGB, 256, &texels),
        kernels.find("main").unwrap(),
    );
    gpu.run(|recorder| {
        kernels
            .dispatch(&main)
            .with("canvas", &canvas)
            .threads(recorder, canvas.extent())
    })
    .unwrap();
    let rotated: Vec<Rgba> = texels.iter().map(|&[r, g, b, a]| [g, b, r, a]).collect();
    assert_eq!(gpu.download_image::<Rgba>(&canvas).unwrap(), rotated);
}

#[test]
fn volumes_layers_and_single_mip_levels_are_storage_images() {
    let gpu = support::gpu();
    let source = "
        layout(local_size_x = 1) in;
        layout(r32ui) uniform uimage3D volume;
        layout(r32ui) uniform uimage2DArray layers;
        layout(r32ui) uniform uimage2D level;
        void main() {
            imageStore(volume, ivec3(0, 0, 1), uvec4(3));
            imageStore(layers, ivec3(0, 0, 2), uvec4(4));
            imageStore(level, ivec2(1, 0), uvec4(imageSize(level).x));
        }";
    let mut kernels = kernels(&gpu, source);
    let volume = gpu
        .image(&ImageDesc::new_3d(Format::R32_UINT, 1, 1, 2))
        .unwrap();
    let layers = gpu
        .image(&ImageDesc::new_2d(Format::R32_UINT, 1, 1).layers(3))
        .unwrap();
    let pyramid = gpu
        .image(&ImageDesc::new_2d(Format::R32_UINT, 4, 2).mips(2))
        .unwrap();
    kernels.set("volume", &volume).unwrap();
    kernels.set("layers", &layers).unwrap();
    kernels.set("level", &pyramid.mip(1).unwrap()).unwrap();
    run_once(&gpu, &kernels, "main").unwrap();
    let texels = |image: &Image| gpu.download_image::<u32>(image).unwrap();
    assert_eq!(
        (texels(&volume), texels(&layers)),
        (vec![0, 3], vec![0, 0, 4])
    );
    assert_eq!(
        (
            texels(&pyramid.mip(0).unwrap()),
            texels(&pyramid.mip(1).unwrap())
        ),
        (vec![0; 8], vec![0, 2])
    );
}

#[test]
fn a_texture_and_a_sampler_bind_apart_and_the_texel_type_is_checked() {
    let gpu = support::gpu();
    let source = "
        layout(local_size_x = 1) in;
        uniform texture2D picture;
        uniform sampler filtering;
        buffer Seen { float seen; };
        void main() { seen = textureLod(sampler2D(picture, filtering), vec2(0.5), 0).r; }";
    let (mut kernels, seen) = (kernels(&gpu, source), gpu.buffer::<f32>(1).unwrap());
    kernels
        .set("picture", &image_of(&gpu, Format::R8_UNORM, 2, &[0u8, 255]))
        .unwrap();
    kernels
        .set("filtering", &gpu.sampler(SamplerDesc::LINEAR).unwrap())
        .unwrap();
    kernels.set("seen", &seen).unwrap();
    run_once(&gpu, &kernels, "main").unwrap();
    assert!((gpu.download(&seen).unwrap()[0] - 0.5).abs() < 0.01);
    let integers = image_of(&gpu, Format::R32_UINT, 1, &[1u32]);
    assert!(matches!(
        fault(kernels.set("picture", &integers), "picture"),
        BindingFault::Format {
            found: Format::R32_UINT,
            ..
        }
    ));
}

#[test]
fn an_array_of_srgb_storage_images_converts_but_cannot_be_mixed_with_linear_ones() {
    let gpu = support::gpu();
    let source = "
        layout(local_size_x = 1) in;
        layout(rgba8) uniform image2D pair[2];
        void main() { imageStore(pair[1], ivec2(0), imageLoad(pair[0], ivec2(0)) / 2); }";
    let mut kernels = kernels(&gpu, source);
    let formats = [
        Format::R8G8B8A8_SRGB,
        Format::R8G8B8A8_SRGB,
        Format::R8G8B8A8_UNORM,
    ];
    let images = formats.map(|format| image_of::<Rgba>(&gpu, format, 1, &[[188; 4]]));
    kernels.set("pair", &images[..2]).unwrap();
    run_once(&gpu, &kernels, "main").unwrap();
    assert_near(
        &gpu.download_image::<Rgba>(&images[1]).unwrap()[0],
        &[137, 137, 137, 94],
    );
    kernels.set("pair", &images[1..]).unwrap();
    assert_eq!(
        fault(run_once(&gpu, &kernels, "main"), "pair"),
        BindingFault::MixedColourSpaces
    );
}
