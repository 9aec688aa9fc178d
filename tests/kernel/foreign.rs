//! SPIR-V that did not come from `fanout::compile`.

use fanout::kernel::KernelError;
use fanout::{Format, Headless, Kernels, Shader};
use shaderc::{CompileOptions, Compiler, EnvVersion, ShaderKind, SourceLanguage, TargetEnv};

use crate::images::assert_near;
use crate::support::image_of;
use crate::{kernel_error, run_once, support};

/// Compiles without optimising, so that functions stay functions.
fn load(
    gpu: &Headless,
    language: SourceLanguage,
    version: EnvVersion,
    entry_point: &str,
    source: &str,
) -> Kernels {
    let mut options = CompileOptions::new().unwrap();
    options.set_source_language(language);
    options.set_target_env(TargetEnv::Vulkan, version as u32);
    let compiler = Compiler::new().unwrap();
    let spirv = compiler
        .compile_into_spirv(
            source,
            ShaderKind::Compute,
            "plain",
            entry_point,
            Some(&options),
        )
        .unwrap();
    // SAFETY: the bytes are a compiler's output.
    let shader = unsafe { Shader::from_spirv("plain.spv", spirv.as_binary_u8()) }.unwrap();
    Kernels::new(gpu, &shader).unwrap()
}

fn narrow_gpu() -> support::TestGpu {
    support::gpu_with(|builder| {
        builder.lower(|capabilities| capabilities.limits.group_count = [3; 3])
    })
}

#[test]
fn hlsl_binds_by_name_and_runs_above_the_group_limit() {
    let gpu = narrow_gpu();
    let source = "
        [[vk::binding(7, 0)]] StructuredBuffer<uint> Source;
        [[vk::binding(3, 2)]] RWStructuredBuffer<uint> Result;
        [[vk::binding(0, 0)]] cbuffer Settings { uint Gain; };
        [numthreads(2, 1, 1)]
        void Scale(uint3 id : SV_DispatchThreadID, uint3 group : SV_GroupID) { Result[id.x] = Source[id.x] * Gain + group.x; }";
    let mut kernels = load(
        &gpu,
        SourceLanguage::HLSL,
        EnvVersion::Vulkan1_1,
        "Scale",
        source,
    );
    let (scale, result) = (
        kernels.find("Scale").unwrap(),
        gpu.buffer::<u32>(10).unwrap(),
    );
    kernels
        .set("Source", &gpu.buffer_from(&[1u32, 2].repeat(5)).unwrap())
        .unwrap();
    kernels.set("Result", &result).unwrap();
    kernels.set("Gain", 10).unwrap();
    gpu.run(|recorder| kernels.dispatch(&scale).threads(recorder, [10, 1, 1]))
        .unwrap();
    assert_eq!(
        gpu.download(&result).unwrap(),
        [10, 20, 11, 21, 12, 22, 13, 23, 14, 24]
    );
}

/// From SPIR-V 1.4 an entry point lists every variable that it uses, so a rewrite must add its own.
#[test]
fn newer_spirv_runs_above_the_group_limit_or_names_the_version_that_it_needs() {
    let gpu = narrow_gpu();
    let source = "#version 450
        layout(local_size_x = 1) in;
        layout(binding = 0) buffer Ids { uint ids[]; };
        uint last_group() { return gl_NumWorkGroups.x - 1; }
        void main() { ids[gl_GlobalInvocationID.x] = last_group() - gl_WorkGroupID.x; }";
    let kernels = load(
        &gpu,
        SourceLanguage::GLSL,
        EnvVersion::Vulkan1_2,
        "main",
        source,
    );
    if gpu.capabilities().api_version < fanout::gpu::vk::API_VERSION_1_2 {
        return crate::assert_mentions(kernels.find("main"), &["main", "1.2"]);
    }
    let (main, ids) = (kernels.find("main").unwrap(), gpu.buffer::<u32>(5).unwrap());
    gpu.run(|recorder| {
        kernels
            .dispatch(&main)
            .with("ids", &ids)
            .groups(recorder, [5, 1, 1])
    })
    .unwrap();
    assert_eq!(gpu.download(&ids).unwrap(), [4, 3, 2, 1, 0]);
}

#[test]
fn srgb_images_are_followed_into_functions_and_refused_where_a_function_serves_both_kinds() {
    let gpu = support::gpu();
    let source = "#version 450
        layout(local_size_x = 1) in;
        layout(binding = 0) writeonly uniform image2D first;
        layout(binding = 1) writeonly uniform image2D second;
        void paint(writeonly image2D canvas) { imageStore(canvas, ivec2(0), vec4(0.5)); }
        void main() { paint(first); paint(second); }";
    let mut kernels = load(
        &gpu,
        SourceLanguage::GLSL,
        EnvVersion::Vulkan1_1,
        "main",
        source,
    );
    if !gpu
        .capabilities()
        .features
        .storage_image_write_without_format
    {
        return crate::assert_mentions(
            kernels.find("main"),
            &["storage_image_write_without_format"],
        );
    }
    let [first, second, linear] = [
        Format::R8G8B8A8_SRGB,
        Format::R8G8B8A8_SRGB,
        Format::R8G8B8A8_UNORM,
    ]
    .map(|format| image_of(&gpu, format, 1, &[0u32]));
    kernels.set("first", &first).unwrap();
    kernels.set("second", &second).unwrap();
    run_once(&gpu, &kernels, "main").unwrap();
    assert_near(&gpu.download_image(&second).unwrap(), &[188, 188, 188, 128]);
    kernels.set("second", &linear).unwrap();
    assert!(matches!(
        kernel_error(run_once(&gpu, &kernels, "main")),
        KernelError::CannotAdapt { .. }
    ));
}
