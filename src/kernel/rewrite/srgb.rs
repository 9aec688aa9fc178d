//! Keeps colour linear where a kernel loads from or stores to an sRGB image.
//!
//! Devices do not offer sRGB storage images. Such an image is bound through a UNORM view, and the
//! kernel is rewritten to apply the transfer function itself.

use std::collections::{HashMap, HashSet};

use spirv::{Decoration, GlslStd450Op, Op};

use super::Place;
use super::module::{Id, Instruction, Module, string_words};

const LINEAR_SLOPE: f32 = 12.92;
const LINEAR_KNEE: f32 = 0.003_130_8;
const ENCODED_KNEE: f32 = 0.040_45;
const CURVE_OFFSET: f32 = 0.055;
const CURVE_EXPONENT: f32 = 2.4;

/// Decodes every load from the images at `places`, and encodes every store.
///
/// Returns `None` if one load or store serves both these images and others, or if its texel is not a `vec4`.
pub(super) fn convert(module: &mut Module, places: &[Place]) -> Option<()> {
    let srgb_variables: HashSet<Id> = places
        .iter()
        .flat_map(|&place| module.variables_at(place))
        .collect();
    let other_variables =
        module
            .preamble
            .iter()
            .filter_map(|instruction| match instruction.parts() {
                (Op::Decorate, &[id, decoration, _])
                    if decoration == Decoration::Binding as u32 =>
                {
                    Some(id)
                }
                _ => None,
            });
    let others = derived_from(
        module,
        other_variables
            .filter(|id| !srgb_variables.contains(id))
            .collect(),
    );
    let srgb = derived_from(module, srgb_variables);

    let mut colour = ColourCode::new(module);
    let vec4_values = values_of_type(colour.module, colour.vec4);
    for mut instruction in std::mem::take(&mut colour.module.functions) {
        match instruction.parts() {
            (Op::ImageRead, &[_, _, image, ..]) | (Op::ImageWrite, &[image, ..])
                if srgb.contains(&image) && others.contains(&image) =>
            {
                return None;
            }
            (Op::ImageRead, &[texel_type, result, image, ..]) if srgb.contains(&image) => {
                if texel_type != colour.vec4 {
                    return None;
                }
                let stored = colour.module.new_id();
                instruction.operands[1] = stored;
                colour.module.functions.push(instruction);
                let decoded = colour.decode(stored);
                colour
                    .module
                    .statement(Op::CopyObject, &[texel_type, result, decoded]);
            }
            (Op::ImageWrite, &[image, _, texel, ..]) if srgb.contains(&image) => {
                if !vec4_values.contains(&texel) {
                    return None;
                }
                instruction.operands[2] = colour.encode(texel);
                colour.module.functions.push(instruction);
            }
            _ => colour.module.functions.push(instruction),
        }
    }
    Some(())
}

fn values_of_type(module: &Module, value_type: Id) -> HashSet<Id> {
    (module.globals.iter().chain(&module.functions))
        .filter_map(|instruction| match instruction.operands[..] {
            [result_type, result, ..] if result_type == value_type => Some(result),
            _ => None,
        })
        .collect()
}

/// The variables, and every pointer, image and function parameter that may stand for one of them.
fn derived_from(module: &Module, mut ids: HashSet<Id>) -> HashSet<Id> {
    let mut parameters: HashMap<Id, Vec<Id>> = HashMap::new();
    let mut function = 0;
    for instruction in &module.functions {
        match instruction.parts() {
            (Op::Function, &[_, id, ..]) => function = id,
            (Op::FunctionParameter, &[_, id]) => parameters.entry(function).or_default().push(id),
            _ => {}
        }
    }
    let mut uses: HashMap<Id, Vec<Id>> = HashMap::new();
    for instruction in &module.functions {
        match instruction.parts() {
            (
                Op::Load | Op::AccessChain | Op::InBoundsAccessChain | Op::CopyObject,
                &[_, to, from, ..],
            )
            | (Op::Store, &[to, from, ..]) => uses.entry(from).or_default().push(to),
            (Op::FunctionCall, [_, _, callee, arguments @ ..]) => {
                for (&from, &to) in arguments
                    .iter()
                    .zip(parameters.get(callee).into_iter().flatten())
                {
                    uses.entry(from).or_default().push(to);
                }
            }
            _ => {}
        }
    }
    let mut pending: Vec<Id> = ids.iter().copied().collect();
    while let Some(id) = pending.pop() {
        pending.extend(
            uses.remove(&id)
                .into_iter()
                .flatten()
                .filter(|&user| ids.insert(user)),
        );
    }
    ids
}

/// Writes arithmetic on `vec4` colours.
struct ColourCode<'a> {
    module: &'a mut Module,
    float: Id,
    vec4: Id,
    bvec4: Id,
    standard_library: Id,
}

impl<'a> ColourCode<'a> {
    fn new(module: &'a mut Module) -> Self {
        let float = module.shared_type(Op::TypeFloat, &[32]);
        let boolean = module.shared_type(Op::TypeBool, &[]);
        Self {
            float,
            vec4: module.shared_type(Op::TypeVector, &[float, 4]),
            bvec4: module.shared_type(Op::TypeVector, &[boolean, 4]),
            standard_library: import_standard_library(module),
            module,
        }
    }

    fn decode(&mut self, stored: Id) -> Id {
        let line = self.with_constant(Op::FDiv, stored, LINEAR_SLOPE);
        let base = self.with_constant(Op::FAdd, stored, CURVE_OFFSET);
        let base = self.with_constant(Op::FDiv, base, 1.0 + CURVE_OFFSET);
        let curve = self.call(GlslStd450Op::Pow, base, CURVE_EXPONENT);
        self.join(stored, ENCODED_KNEE, line, curve)
    }

    /// The store itself clamps to 0..=1.
    fn encode(&mut self, linear: Id) -> Id {
        let line = self.with_constant(Op::FMul, linear, LINEAR_SLOPE);
        let base = self.call(GlslStd450Op::FMax, linear, LINEAR_KNEE);
        let curve = self.call(GlslStd450Op::Pow, base, CURVE_EXPONENT.recip());
        let curve = self.with_constant(Op::FMul, curve, 1.0 + CURVE_OFFSET);
        let curve = self.with_constant(Op::FSub, curve, CURVE_OFFSET);
        self.join(linear, LINEAR_KNEE, line, curve)
    }

    /// Takes `curve` above the knee and `line` elsewhere, and leaves alpha as it is in `input`.
    fn join(&mut self, input: Id, knee: f32, line: Id, curve: Id) -> Id {
        let knee = self.constant(knee);
        let is_above = self
            .module
            .value(Op::FOrdGreaterThan, self.bvec4, &[input, knee]);
        let joined = self
            .module
            .value(Op::Select, self.vec4, &[is_above, curve, line]);
        self.module
            .value(Op::VectorShuffle, self.vec4, &[joined, input, 0, 1, 2, 7])
    }

    fn with_constant(&mut self, op: Op, value: Id, constant: f32) -> Id {
        let constant = self.constant(constant);
        self.module.value(op, self.vec4, &[value, constant])
    }

    fn call(&mut self, function: GlslStd450Op, value: Id, constant: f32) -> Id {
        let operands = [
            self.standard_library,
            function as u32,
            value,
            self.constant(constant),
        ];
        self.module.value(Op::ExtInst, self.vec4, &operands)
    }

    fn constant(&mut self, value: f32) -> Id {
        let scalar = self
            .module
            .global(Op::Constant, self.float, &[value.to_bits()]);
        self.module
            .global(Op::ConstantComposite, self.vec4, &[scalar; 4])
    }
}

fn import_standard_library(module: &mut Module) -> Id {
    let name = string_words("GLSL.std.450");
    let imported = module
        .preamble
        .iter()
        .find_map(|instruction| match instruction.parts() {
            (Op::ExtInstImport, [id, rest @ ..]) if *rest == name => Some(*id),
            _ => None,
        });
    imported.unwrap_or_else(|| {
        let id = module.new_id();
        let position = module
            .preamble
            .iter()
            .take_while(|i| matches!(i.op(), Op::Capability | Op::Extension))
            .count();
        let import = Instruction::new(Op::ExtInstImport, &[&[id], name.as_slice()].concat());
        module.preamble.insert(position, import);
        id
    })
}
