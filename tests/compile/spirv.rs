//! SPIR-V from other compilers, whole and damaged.

use fanout::shader::{Access, BindingKind, Interface, MAX_SPIRV_BYTES, Shader, ShaderError};
use shaderc::{
    CompileOptions, Compiler, EnvVersion, OptimizationLevel, ShaderKind, SourceLanguage, TargetEnv,
};

use crate::{binding_names, workgroup_size};

const GLSL: &str = "#version 450
    layout(local_size_x = 32) in;
    layout(binding = 4) buffer Numbers { uint numbers[]; };
    void step() { numbers[0] += 1; }
    void main() { step(); }";

pub fn load(bytes: &[u8]) -> Result<Shader, ShaderError> {
    // SAFETY: no pipeline is made from it.
    unsafe { Shader::from_spirv("other.spv", bytes) }
}

fn compile(
    text: &str,
    kind: ShaderKind,
    entry: &str,
    choose: impl FnOnce(&mut CompileOptions<'_>),
) -> Vec<u8> {
    let mut options = CompileOptions::new().unwrap();
    choose(&mut options);
    let output =
        Compiler::new()
            .unwrap()
            .compile_into_spirv(text, kind, "other", entry, Some(&options));
    output.unwrap().as_binary_u8().to_vec()
}

fn glslc(choose: impl FnOnce(&mut CompileOptions<'_>)) -> Vec<u8> {
    compile(GLSL, ShaderKind::Compute, "main", choose)
}

fn assemble(text: &str) -> Vec<u8> {
    Compiler::new()
        .unwrap()
        .assemble(text, None)
        .unwrap()
        .as_binary_u8()
        .to_vec()
}

#[test]
fn glslcs_output_loads_for_any_target_and_in_either_byte_order() {
    let for_target = |version: EnvVersion| {
        glslc(|options| options.set_target_env(TargetEnv::Vulkan, version as u32))
    };
    let optimized = glslc(|options| {
        options.set_generate_debug_info();
        options.set_optimization_level(OptimizationLevel::Performance);
    });
    let swapped = optimized
        .chunks(4)
        .flat_map(|word| word.iter().rev().copied())
        .collect();
    for bytes in [
        for_target(EnvVersion::Vulkan1_0),
        for_target(EnvVersion::Vulkan1_3),
        optimized,
        swapped,
    ] {
        let shader = load(&bytes).unwrap();
        let interface = shader.entry("main").unwrap().interface();
        let numbers = interface.binding("numbers").unwrap();
        assert!(matches!(numbers.kind, BindingKind::StorageBuffer(_)));
        assert_eq!((numbers.binding, numbers.access), (4, Access::READ_WRITE));
        assert_eq!(workgroup_size(interface), [32, 1, 1]);
    }
}

#[test]
fn hlsl_loads_under_its_own_names() {
    let hlsl = compile(
        include_str!("fixtures/buffers.hlsl"),
        ShaderKind::Compute,
        "Weigh",
        |options| {
            options.set_source_language(SourceLanguage::HLSL);
            options.set_generate_debug_info();
        },
    );
    let shader = load(&hlsl).unwrap();
    let entry = shader.entry("Weigh").unwrap();
    let interface = entry.interface();
    assert_eq!(
        (entry.entry_point(), workgroup_size(interface)),
        ("Weigh", [64, 2, 1])
    );
    assert_eq!(binding_names(interface), ["bodies", "masses", "Settings"]);
    let accesses: Vec<_> = interface
        .bindings
        .iter()
        .map(|binding| binding.access)
        .collect();
    assert_eq!(accesses, [Access::READ, Access::WRITE, Access::READ]);
    assert_eq!(
        interface.bindings[0]
            .block()
            .unwrap()
            .runtime_array()
            .unwrap()
            .1,
        16
    );
}

#[test]
fn stripped_spirv_names_the_kernel_and_the_binding() {
    let stripped = glslc(|options| options.set_optimization_level(OptimizationLevel::Performance));
    let error = load(&stripped).unwrap_err();
    assert!(
        matches!(&error, ShaderError::Stripped { kernel, resource, .. }
        if kernel == "main" && resource == "binding 4 of set 0"),
        "{error}"
    );
}

#[test]
fn spirv_that_is_cut_anywhere_is_refused_as_cut() {
    let whole = glslc(|_| {});
    for length in 4..whole.len() {
        let error = load(&whole[..length]).unwrap_err();
        assert!(
            matches!(error, ShaderError::Truncated { .. }),
            "{length}: {error}"
        );
    }
}

#[test]
fn other_files_are_told_apart() {
    assert!(matches!(load(b""), Err(ShaderError::NotSpirv { .. })));
    assert!(matches!(
        load(GLSL.as_bytes()),
        Err(ShaderError::NotSpirv { .. })
    ));
    assert!(matches!(
        load(&vec![0; MAX_SPIRV_BYTES + 4]),
        Err(ShaderError::TooLarge { .. })
    ));
    let vertex = compile(
        "#version 450\nvoid main() {}",
        ShaderKind::Vertex,
        "main",
        |_| {},
    );
    assert!(matches!(
        load(&vertex),
        Err(ShaderError::NoComputeEntry { .. })
    ));
}

#[test]
fn types_that_nest_for_ever_or_double_at_each_level_are_refused() {
    let doubling =
        (1..=60).map(|level| format!("%t{level} = OpTypeStruct %t{0} %t{0}\n", level - 1));
    for types in [doubling.collect(), "%t60 = OpTypeStruct %t60".to_owned()] {
        let module = assemble(&format!(
            "OpCapability Shader
            OpMemoryModel Logical GLSL450
            OpEntryPoint GLCompute %main \"main\"
            OpExecutionMode %main LocalSize 1 1 1
            %void = OpTypeVoid
            %function = OpTypeFunction %void
            %t0 = OpTypeFloat 32
            {types}
            %pointer = OpTypePointer Workgroup %t60
            %variable = OpVariable %pointer Workgroup
            %main = OpFunction %void None %function
            %start = OpLabel
            %value = OpLoad %t60 %variable
            OpReturn
            OpFunctionEnd"
        ));
        assert!(matches!(load(&module), Err(ShaderError::TooLarge { .. })));
    }
}

#[test]
fn slangs_entry_points_each_have_their_own_interface() {
    let shader = load(include_bytes!("fixtures/two_kernels.spv")).unwrap();
    let [weigh, paint] = ["Weigh", "Paint"].map(|name| shader.entry(name).unwrap().interface());
    let accesses = |interface: &Interface| {
        let bindings = interface.bindings.iter();
        bindings
            .map(|binding| (binding.name().to_owned(), binding.access.write))
            .collect::<Vec<_>>()
    };
    let owned = |pairs: [(&str, bool); 4]| pairs.map(|(name, writes)| (name.to_owned(), writes));
    assert_eq!(
        accesses(weigh),
        owned([
            ("globalParams", false),
            ("bodies", false),
            ("masses", true),
            ("Settings", false)
        ])
    );
    assert_eq!(
        accesses(paint),
        owned([
            ("counter", true),
            ("image", true),
            ("picture", false),
            ("nearest", false)
        ])
    );
    assert_eq!([weigh, paint].map(workgroup_size), [[64, 1, 1], [8, 8, 1]]);
    assert_eq!(
        [weigh, paint].map(|kernel| kernel.shared_bytes.default_value()),
        [256, 0]
    );
    assert_eq!(
        weigh.specialization_constants[0].name.as_deref(),
        Some("STEPS")
    );
    let push = &weigh.push_constants.as_ref().unwrap().layout;
    let used: Vec<_> = push
        .members
        .iter()
        .map(|member| (member.name.as_str(), member.used))
        .collect();
    assert_eq!(used, [("offset", true), ("idle", false)]);
    let settings = weigh.binding("Settings").unwrap().block().unwrap();
    assert_eq!(settings.member("table").unwrap().offset, 80);
}
