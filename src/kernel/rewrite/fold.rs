//! Lets a kernel run a grid beyond the device's group limit.
//!
//! The grid is launched as rows of groups. A new entry point works out which group of the true
//! grid each one stands for, and calls the old one with built-in variables that say so.

use spirv::{BuiltIn, Decoration, ExecutionModel, Op, StorageClass};

use super::Place;
use super::module::{Id, Instruction, Module, string_words};
use crate::kernel::grid::Grid;

/// The built-in variables whose values depend on the grid.
const BUILT_INS: [BuiltIn; 3] = [
    BuiltIn::WorkgroupId,
    BuiltIn::NumWorkgroups,
    BuiltIn::GlobalInvocationId,
];

/// A built-in variable of the kernel's, turned into an ordinary one.
struct Shadow {
    /// Its index in `BUILT_INS`.
    built_in: usize,
    variable: Id,
    value_type: Id,
}

struct Types {
    void: Id,
    boolean: Id,
    uint: Id,
    uvec3: Id,
}

/// Rewrites the entry point to read its true grid from a uniform `Grid` at `place`.
pub(super) fn fold(
    module: &mut Module,
    entry_point: &str,
    workgroup_size: [u32; 3],
    place: Place,
) -> Option<()> {
    let name = string_words(entry_point);
    let (kernel, mut interface) =
        module
            .preamble
            .iter()
            .find_map(|instruction| match instruction.parts() {
                (Op::EntryPoint, [model, function, rest @ ..])
                    if *model == ExecutionModel::GLCompute as u32 =>
                {
                    Some((*function, rest.strip_prefix(name.as_slice())?.to_vec()))
                }
                _ => None,
            })?;

    let uint = module.shared_type(Op::TypeInt, &[32, 0]);
    let types = Types {
        void: module.shared_type(Op::TypeVoid, &[]),
        boolean: module.shared_type(Op::TypeBool, &[]),
        uint,
        uvec3: module.shared_type(Op::TypeVector, &[uint, 3]),
    };
    let shadows = shadow_built_ins(module, &interface)?;
    let inputs = BUILT_INS.map(|built_in| {
        let input = module.variable(StorageClass::Input, types.uvec3);
        module.decorate(input, Decoration::BuiltIn, &[built_in as u32]);
        input
    });
    let grid = declare_grid(module, &types, place);
    let wrapper = write_wrapper(
        module,
        &types,
        kernel,
        workgroup_size,
        inputs,
        grid,
        &shadows,
    );

    if module.interface_lists_all_globals() {
        interface.push(grid);
    } else {
        interface.retain(|id| shadows.iter().all(|shadow| shadow.variable != *id));
    }
    interface.extend(inputs);
    let entry = [
        &[ExecutionModel::GLCompute as u32, wrapper],
        name.as_slice(),
        &interface,
    ]
    .concat();
    replace_entry_points(
        module,
        kernel,
        wrapper,
        Instruction::new(Op::EntryPoint, &entry),
    );
    Some(())
}

/// Makes private variables of the built-ins in `interface`, keeping their ids so that no load changes.
fn shadow_built_ins(module: &mut Module, interface: &[Id]) -> Option<Vec<Shadow>> {
    let mut shadows = Vec::new();
    for (index, built_in) in BUILT_INS.into_iter().enumerate() {
        for variable in module.decorated(Decoration::BuiltIn, built_in as u32) {
            if !interface.contains(&variable) {
                continue;
            }
            let declaration = module.globals.iter().position(|global| {
                global.op() == Op::Variable && global.operands.get(1) == Some(&variable)
            })?;
            let value_type = module.pointee(module.globals[declaration].operands[0])?;
            // Declared in place, because debug information may name the variable further down.
            let pointer = module.new_id();
            let private = StorageClass::Private as u32;
            module.globals[declaration] =
                Instruction::new(Op::Variable, &[pointer, variable, private]);
            module.globals.insert(
                declaration,
                Instruction::new(Op::TypePointer, &[pointer, private, value_type]),
            );
            module.undecorate(variable, Decoration::BuiltIn);
            retype_pointers_into(module, variable)?;
            shadows.push(Shadow {
                built_in: index,
                variable,
                value_type,
            });
        }
    }
    Some(shadows)
}

fn retype_pointers_into(module: &mut Module, variable: Id) -> Option<()> {
    let mut pointers = vec![variable];
    for index in 0..module.functions.len() {
        if let (
            Op::AccessChain | Op::InBoundsAccessChain | Op::CopyObject,
            &[pointer_type, result, base, ..],
        ) = module.functions[index].parts()
            && pointers.contains(&base)
        {
            let pointee = module.pointee(pointer_type)?;
            module.functions[index].operands[0] =
                module.pointer_type(StorageClass::Private, pointee);
            pointers.push(result);
        }
    }
    Some(())
}

/// Declares a uniform block whose one member is `Grid::groups`.
fn declare_grid(module: &mut Module, types: &Types, place: Place) -> Id {
    let block = module.new_type(Op::TypeStruct, &[types.uvec3]);
    module.decorate(block, Decoration::Block, &[]);
    let offset = [
        block,
        0,
        Decoration::Offset as u32,
        std::mem::offset_of!(Grid, groups) as u32,
    ];
    module
        .preamble
        .push(Instruction::new(Op::MemberDecorate, &offset));
    let grid = module.variable(StorageClass::Uniform, block);
    module.place(grid, place);
    grid
}

/// Writes the equivalent of:
///
/// ```glsl
/// uint index = launched_group.x + launched_groups.x * launched_group.y;
/// if (index < groups.x * groups.y * groups.z) {
///     uvec3 group = uvec3(index % groups.x, index / groups.x % groups.y, index / groups.x / groups.y);
///     gl_WorkGroupID = group;
///     gl_NumWorkGroups = groups;
///     gl_GlobalInvocationID = launched_thread + (group - launched_group) * gl_WorkGroupSize;
///     kernel();
/// }
/// ```
fn write_wrapper(
    module: &mut Module,
    types: &Types,
    kernel: Id,
    workgroup_size: [u32; 3],
    inputs: [Id; 3],
    grid: Id,
    shadows: &[Shadow],
) -> Id {
    let Types {
        void,
        boolean,
        uint,
        uvec3,
    } = *types;
    let zero = module.global(Op::Constant, uint, &[0]);
    let size = workgroup_size.map(|threads| module.global(Op::Constant, uint, &[threads]));
    let size = module.global(Op::ConstantComposite, uvec3, &size);
    let groups_pointer = module.pointer_type(StorageClass::Uniform, uvec3);
    let signature = module.shared_type(Op::TypeFunction, &[void]);
    let [start, body, end] = [(); 3].map(|()| module.new_id());
    let components = |module: &mut Module, vector| {
        [0, 1, 2].map(|axis| module.value(Op::CompositeExtract, uint, &[vector, axis]))
    };

    let wrapper = module.value(Op::Function, void, &[0, signature]);
    module.statement(Op::Label, &[start]);
    let [launched_group, launched_groups, launched_thread] =
        inputs.map(|input| module.value(Op::Load, uvec3, &[input]));
    let groups = module.value(Op::AccessChain, groups_pointer, &[grid, zero]);
    let groups = module.value(Op::Load, uvec3, &[groups]);
    let [width, height, depth] = components(module, groups);
    let [launched_column, launched_row, _] = components(module, launched_group);
    let [launched_width, ..] = components(module, launched_groups);
    let row_start = module.value(Op::IMul, uint, &[launched_row, launched_width]);
    let index = module.value(Op::IAdd, uint, &[row_start, launched_column]);
    let area = module.value(Op::IMul, uint, &[width, height]);
    let total = module.value(Op::IMul, uint, &[area, depth]);
    let is_wanted = module.value(Op::ULessThan, boolean, &[index, total]);
    module.statement(Op::SelectionMerge, &[end, 0]);
    module.statement(Op::BranchConditional, &[is_wanted, body, end]);

    module.statement(Op::Label, &[body]);
    let x = module.value(Op::UMod, uint, &[index, width]);
    let row = module.value(Op::UDiv, uint, &[index, width]);
    let y = module.value(Op::UMod, uint, &[row, height]);
    let z = module.value(Op::UDiv, uint, &[row, height]);
    let group = module.value(Op::CompositeConstruct, uvec3, &[x, y, z]);
    let group_shift = module.value(Op::ISub, uvec3, &[group, launched_group]);
    let thread_shift = module.value(Op::IMul, uvec3, &[group_shift, size]);
    let thread = module.value(Op::IAdd, uvec3, &[launched_thread, thread_shift]);
    for shadow in shadows {
        let mut value = [group, groups, thread][shadow.built_in];
        if shadow.value_type != uvec3 {
            value = module.value(Op::Bitcast, shadow.value_type, &[value]);
        }
        module.statement(Op::Store, &[shadow.variable, value]);
    }
    module.value(Op::FunctionCall, void, &[kernel]);
    module.statement(Op::Branch, &[end]);

    module.statement(Op::Label, &[end]);
    module.statement(Op::Return, &[]);
    module.statement(Op::FunctionEnd, &[]);
    wrapper
}

/// Leaves `wrapper` as the only entry point, with the execution modes of `kernel`.
fn replace_entry_points(module: &mut Module, kernel: Id, wrapper: Id, entry: Instruction) {
    let mut entry = Some(entry);
    module
        .preamble
        .retain_mut(|instruction| match instruction.parts() {
            (Op::EntryPoint, _) => entry.take().map(|entry| *instruction = entry).is_some(),
            (Op::ExecutionMode | Op::ExecutionModeId, &[function, ..]) => {
                instruction.operands[0] = wrapper;
                function == kernel
            }
            _ => true,
        });
}
