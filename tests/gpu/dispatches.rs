//! What the device checks of every pipeline and dispatch, and the descriptor sets behind them.

use fanout::gpu::{BindingFault, GpuError, HostImage, SamplerDesc, vk};
use fanout::{Buffer, Format, Gpu, Headless, ImageDesc, Kernel, Kernels, Result};

use crate::support::host::TestHost;
use crate::{assert_fails, support};

/// The one kernel of a shader that has `declarations` and runs `body`.
fn kernel(gpu: &Gpu, size: &str, declarations: &str, body: &str) -> Result<(Kernels, Kernel)> {
    let source = format!(
        "#version 450\n{declarations}\nbuffer Out {{ uint words[]; }};\n#pragma kernel K size({size})\nvoid K() {{ {body} }}"
    );
    let shader =
        fanout::compile::source("test.comp", &source).unwrap_or_else(|error| panic!("{error}"));
    let kernels = Kernels::new(gpu, &shader)?;
    let found = kernels.find("K")?;
    Ok((kernels, found))
}

#[test]
fn a_pipeline_may_reach_each_limit_of_the_floor_but_not_pass_it() -> Result<()> {
    type Source = fn(u64) -> [String; 3];
    fn using(declarations: String, expression: &str) -> [String; 3] {
        [
            "1".into(),
            declarations,
            format!("words[0] = uint({expression});"),
        ]
    }
    let cases: [(&str, u64, u64, Source); 9] = [
        ("workgroup_invocations", 128, 130, |n| {
            [format!("2, {}", n / 2), String::new(), String::new()]
        }),
        ("shared_bytes", 16384, 16388, |n| {
            [
                "2".into(),
                format!("shared uint s[{n} / 4];"),
                "s[words[1]] = 1; barrier(); words[0] = s[words[2]];".into(),
            ]
        }),
        ("push_constant_bytes", 128, 132, |n| {
            using(
                format!("layout(push_constant) uniform P {{ uint p[{n} / 4]; }};"),
                "p[words[1]]",
            )
        }),
        ("descriptor_sets", 4, 5, |n| {
            using(
                format!("layout(set = {n} - 1, binding = 0) uniform U {{ uint u; }};"),
                "u",
            )
        }),
        ("storage_buffers", 4, 5, |n| {
            using(format!("buffer B {{ uint x; }} b[{n} - 1];"), "b[0].x")
        }),
        ("uniform_buffers", 12, 13, |n| {
            using(format!("uniform U {{ uint x; }} u[{n}];"), "u[0].x")
        }),
        ("storage_images", 4, 5, |n| {
            using(
                format!("layout(r32f) uniform image2D i[{n}];"),
                "imageLoad(i[0], ivec2(0)).x",
            )
        }),
        ("sampled_images", 16, 17, |n| {
            using(
                format!("uniform sampler2D t[{n}];"),
                "textureLod(t[0], vec2(0), 0).x",
            )
        }),
        ("samplers", 16, 17, |n| {
            using(
                format!("uniform texture2D t; uniform sampler s[{n}];"),
                "textureLod(sampler2D(t, s[0]), vec2(0), 0).x",
            )
        }),
    ];
    let gpu = support::floor_gpu();
    for (name, most, too_many, source) in cases {
        let find = |amount| {
            let [size, declarations, body] = source(amount);
            kernel(&gpu, &size, &declarations, &body)
        };
        find(most)?;
        assert_fails!(find(too_many), GpuError::Limit { limit, needed, found, .. } if (limit, needed, found) == (name, too_many, most));
    }
    Ok(())
}

#[test]
fn each_side_of_a_workgroup_is_held_to_its_own_limit() -> Result<()> {
    let gpu = support::gpu_with(|builder| {
        builder.lower(|capabilities| capabilities.limits.workgroup_size = [8, 4, 2])
    });
    kernel(&gpu, "8, 4, 2", "", "")?;
    assert_fails!(
        kernel(&gpu, "1, 1, 3", "", ""),
        GpuError::Limit {
            limit: "workgroup_size",
            needed: 3,
            found: 2,
            ..
        }
    );
    Ok(())
}

#[test]
fn a_module_that_needs_what_the_floor_lacks_is_refused_by_the_features_name() {
    let cases = [
        (
            "int64",
            "#extension GL_ARB_gpu_shader_int64 : require",
            "words[0] = uint(uint64_t(words[1]) * words[2] >> 32);",
        ),
        ("float64", "", "words[0] = uint(double(words[1]) / 3.0lf);"),
        (
            "subgroup ballot",
            "#extension GL_KHR_shader_subgroup_ballot : require",
            "words[0] = subgroupBallot(true).x;",
        ),
        (
            "subgroup arithmetic",
            "#extension GL_KHR_shader_subgroup_arithmetic : require",
            "words[0] = subgroupAdd(1u);",
        ),
        (
            "float_atomics",
            "#extension GL_EXT_shader_atomic_float : require\nbuffer F { float f; };",
            "atomicAdd(f, 1.0);",
        ),
        (
            "storage_image_write_without_format",
            "uniform writeonly image2D i;",
            "imageStore(i, ivec2(0), vec4(0));",
        ),
    ];
    let gpu = support::floor_gpu();
    for (name, declarations, body) in cases {
        assert_fails!(kernel(&gpu, "1", declarations, body), GpuError::MissingFeature { feature, .. } if feature == name);
    }
}

#[test]
fn a_binding_is_held_to_the_lowered_range_and_alignment() -> Result<()> {
    let gpu = support::gpu_with(|builder| {
        builder.lower(|capabilities| {
            (
                capabilities.limits.storage_range,
                capabilities.limits.storage_alignment,
            ) = (1024, 512)
        })
    });
    let (kernels, found) = kernel(&gpu, "1", "", "words[0] = words.length();")?;
    let buffer = gpu.buffer::<u32>(512)?;
    let run = |range| {
        gpu.run(|recorder| {
            kernels
                .dispatch(&found)
                .with("words", &buffer.slice(range)?)
                .groups(recorder, [1, 1, 1])
        })
    };
    assert_fails!(
        run(0..257),
        GpuError::Binding {
            fault: BindingFault::TooLarge {
                bytes: 1028,
                limit: 1024
            },
            ..
        }
    );
    assert_fails!(
        run(64..128),
        GpuError::Binding {
            fault: BindingFault::Misaligned {
                offset: 256,
                alignment: 512
            },
            ..
        }
    );
    run(128..384)?;
    assert_eq!(gpu.download(&buffer.slice(127..130)?)?, [0, 256, 0]);
    Ok(())
}

#[test]
fn an_empty_buffer_binds_with_a_length_of_zero() -> Result<()> {
    let gpu = support::gpu();
    let (kernels, found) = kernel(
        &gpu,
        "1",
        "buffer In { uint items[]; };",
        "words[0] = 10 + items.length();",
    )?;
    let words = gpu.buffer::<u32>(1)?;
    for empty in [gpu.buffer::<u32>(0)?, gpu.buffer(3)?.slice(3..)?] {
        gpu.run(|recorder| {
            kernels
                .dispatch(&found)
                .with("items", &empty)
                .with("words", &words)
                .groups(recorder, [1, 1, 1])
        })?;
        assert_eq!(gpu.download(&words)?, [10]);
    }
    Ok(())
}

#[test]
fn a_linear_sampler_is_refused_on_an_image_that_cannot_be_filtered() -> Result<()> {
    let gpu = support::gpu();
    let (kernels, found) = kernel(
        &gpu,
        "1",
        "uniform usampler2D source;",
        "words[0] = textureLod(source, vec2(0), 0).x;",
    )?;
    let (image, words) = (
        gpu.image(&ImageDesc::new_2d(Format::R32_UINT, 1, 1))?,
        gpu.buffer::<u32>(1)?,
    );
    let run = |desc| {
        gpu.run(|recorder| {
            kernels
                .dispatch(&found)
                .with("source", (&image, &gpu.sampler(desc)?))
                .with("words", &words)
                .groups(recorder, [1, 1, 1])
        })
    };
    assert_fails!(
        run(SamplerDesc::LINEAR),
        GpuError::Binding {
            fault: BindingFault::CannotFilter { .. },
            ..
        }
    );
    run(SamplerDesc::NEAREST)
}

fn counting(gpu: &Gpu) -> Result<(Kernels, Kernel)> {
    kernel(gpu, "1", "", "words[0] += 1;")
}

/// Runs a frame that counts in the first word of each part of 64, each with a set of its own.
fn count_in_parts(
    gpu: &Headless,
    (kernels, found): &(Kernels, Kernel),
    buffer: &Buffer<u32>,
    parts: usize,
) -> Result<()> {
    gpu.run(|recorder| {
        for part in 0..parts {
            kernels
                .dispatch(found)
                .with("words", &buffer.slice(part * 64..=part * 64)?)
                .groups(recorder, [1, 1, 1])?;
        }
        assert_eq!(recorder.barrier_count(), 0);
        Ok(())
    })
}

#[test]
fn new_buffers_never_meet_the_sets_of_dead_ones_and_stale_sets_do_not_pile_up() -> Result<()> {
    let gpu = support::gpu();
    let kernel = counting(&gpu)?;
    let mut objects = Vec::new();
    // Each frame fills more than one descriptor pool.
    for _ in 0..12 {
        let buffer = gpu.buffer::<u32>(300 * 64)?;
        count_in_parts(&gpu, &kernel, &buffer, 300)?;
        assert!(
            gpu.download(&buffer)?
                .iter()
                .step_by(64)
                .all(|&word| word == 1)
        );
        objects.push(gpu.usage().objects);
    }
    assert_eq!(objects[11], objects[5]);
    Ok(())
}

#[test]
fn the_sets_of_dead_kernels_serve_no_other_and_do_not_pile_up() -> Result<()> {
    const PARTS: usize = 200;
    let gpu = support::gpu();
    let buffer = gpu.buffer::<u32>(PARTS * 64)?;
    let mut objects = Vec::new();
    for round in 1..=12 {
        count_in_parts(&gpu, &counting(&gpu)?, &buffer, PARTS)?;
        // After a frame that uses none of them, the next forgets what the sets hold.
        let words = gpu.download(&buffer)?;
        assert!(words.iter().step_by(64).all(|&word| word == round));
        objects.push(gpu.usage().objects);
    }
    assert_eq!(objects[11], objects[5]);
    Ok(())
}

#[test]
fn a_kernel_that_rests_while_its_sets_are_freed_gets_new_ones() -> Result<()> {
    let gpu = support::gpu();
    let (busy, other) = (counting(&gpu)?, counting(&gpu)?);
    let buffer = gpu.buffer::<u32>(600 * 64)?;
    // The other kernel's frame leaves more spare sets than it uses, which empties the pools.
    for (kernel, parts) in [(&busy, 600), (&other, 200), (&busy, 600)] {
        gpu.upload(&buffer, &vec![0; buffer.len()])?;
        count_in_parts(&gpu, kernel, &buffer, parts)?;
        let counts = Vec::from_iter(gpu.download(&buffer)?.into_iter().step_by(64));
        assert_eq!(counts, [vec![1; parts], vec![0; 600 - parts]].concat());
    }
    Ok(())
}

#[test]
fn a_texture_of_the_hosts_is_sampled_in_its_own_layout_with_the_hosts_sampler() -> Result<()> {
    use vk::ImageLayout as Layout;
    let host = TestHost::new();
    let desc = ImageDesc::new_2d(Format::R32_UINT, 1, 1);
    let (theirs, their_sampler) = (
        host.owner.image(&desc)?,
        host.owner.sampler(SamplerDesc::NEAREST)?,
    );
    host.owner.upload_image(&theirs, &[42u32])?;
    let wrap = |usage, arrives| {
        let image = HostImage {
            raw: theirs.raw(),
            desc: desc.clone().usage(usage),
            arrives,
            leaves: Layout::SHADER_READ_ONLY_OPTIMAL,
        };
        // SAFETY: the description is true, and the first frame leaves the image as the second expects it.
        unsafe { host.gpu.wrap_image(&image) }
    };
    host.run(1, |recorder| {
        recorder.keep_image(&wrap(vk::ImageUsageFlags::empty(), Layout::GENERAL)?)
    })?;

    let texture = wrap(
        vk::ImageUsageFlags::SAMPLED,
        Layout::SHADER_READ_ONLY_OPTIMAL,
    )?;
    // SAFETY: the sampler outlives the frame.
    let sampler = unsafe { host.gpu.wrap_sampler(their_sampler.raw()) };
    let (kernels, found) = kernel(
        &host.gpu,
        "1",
        "uniform usampler2D source;",
        "words[0] = textureLod(source, vec2(0), 0).x;",
    )?;
    let words = host.gpu.buffer::<u32>(1)?;
    let pending = host.run(2, |recorder| {
        kernels
            .dispatch(&found)
            .with("source", (&texture, &sampler))
            .with("words", &words)
            .groups(recorder, [1, 1, 1])?;
        recorder.read(&words)
    })?;
    assert_eq!(pending.get()?, [42]);
    Ok(())
}
