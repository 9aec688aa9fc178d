//! A node's function, and the memory layout of the types that it takes.

use std::fmt::Write;
use std::ops::Range;

use super::limits::{MOST_RECORD_BYTES, within};
use super::outline::{ItemKind, Outline};
use super::pragmas::{Mode, NodePragma};
use super::rewrite;
use crate::compile::unit::Unit;
use crate::compile::{CompileError, Result};
use crate::shader::Type;
use crate::shader::graph::Element;

const PROBE_BLOCK: &str = "FanoutProbe";

/// What a node's function takes.
pub(super) struct Signature<'a> {
    /// The function, as an item of the outline.
    pub item: usize,
    /// The type of its records, unless they are empty.
    pub record: Option<String>,
    /// The name of the parameter that is given the record, if there is one.
    pub record_parameter: Option<&'a str>,
}

impl<'a> Signature<'a> {
    pub fn of(node: &NodePragma<'_>, outline: &Outline<'a>) -> Result<Self> {
        let name = node.name;
        let mut functions =
            outline
                .named(name)
                .iter()
                .filter_map(|&item| match &outline.items[item].kind {
                    ItemKind::Function { parameters, .. } => Some((item, parameters.clone())),
                    _ => None,
                });
        let (item, parameters) = match (functions.next(), functions.next()) {
            (Some(function), None) if name != "main" => function,
            (None, _) => {
                return Err(node.location.error(format!(
                    "node `{name}` has no function: write `void {name}(...)`"
                )));
            }
            _ => {
                return Err(node.location.error(format!(
                    "node `{name}` needs a function that is not overloaded, and not `main`"
                )));
            }
        };
        let location = outline
            .source
            .location(outline.tokens[outline.items[item].tokens.start].offset);

        let mut parameters: Vec<_> = outline
            .list(parameters)
            .into_iter()
            .filter(|tokens| outline.spell(tokens.clone()) != "void")
            .map(|tokens| parameter(outline, tokens))
            .collect();
        let has_constants = node
            .constants
            .is_none_or(|ty| parameters.pop().is_some_and(|(given, _)| given == ty));
        let declared = node.record.map(str::to_owned);
        let record = match (node.mode, parameters.as_slice()) {
            (Mode::Coalescing, [(ty, _)]) if ty == "uint" => Some((declared, None)),
            (Mode::Coalescing, _) => None,
            (_, []) => Some((declared, None)),
            (_, [(ty, name)])
                if declared.is_none_or(|declared| declared == *ty) && !ty.contains("out ") =>
            {
                Some((Some(ty.clone()), Some(*name)))
            }
            _ => None,
        };
        let Some((record, record_parameter)) = record.filter(|_| has_constants) else {
            let first = match node.mode {
                Mode::Coalescing => "uint count".to_owned(),
                _ => format!("{} record", node.record.unwrap_or("Record")),
            };
            let last = node
                .constants
                .map(|ty| format!(", {ty} constants"))
                .unwrap_or_default();
            let mode = node.mode.word();
            return Err(location.error(format!(
                "{mode} node `{name}` must be declared as `void {name}({first}{last})`"
            )));
        };
        Ok(Self {
            item,
            record,
            record_parameter,
        })
    }
}

/// A parameter's type and name.
fn parameter<'a>(outline: &Outline<'a>, mut tokens: Range<usize>) -> (String, &'a str) {
    while matches!(
        outline.word(tokens.start),
        "const" | "in" | "highp" | "mediump" | "lowp" | "precise"
    ) {
        tokens.start += 1;
    }
    match outline
        .declarator(tokens.clone())
        .filter(|&(name, _)| name > tokens.start)
    {
        Some((name, _)) => {
            let ty = format!(
                "{} {}",
                outline.spell(tokens.start..name),
                outline.spell(name + 1..tokens.end)
            );
            (ty.trim_end().to_owned(), outline.word(name))
        }
        None => (outline.spell(tokens), ""),
    }
}

/// The layouts of the types that a graph keeps in its buffer, and a binding that is free for it.
pub(super) struct Probe {
    elements: Vec<Element>,
    pub binding: u32,
}

impl Probe {
    /// Has the compiler lay the types out, by putting them in a block after the source's declarations.
    pub fn compile(
        unit: &Unit<'_>,
        outline: &Outline<'_>,
        types: &[(&str, &NodePragma<'_>)],
    ) -> Result<Self> {
        let mut glue = format!("layout(std430) buffer {PROBE_BLOCK} {{");
        for (index, (ty, node)) in types.iter().enumerate() {
            let _ = write!(
                glue,
                "{}{ty} fanout_probe_{index}[2];",
                node.location.directive()
            );
        }
        glue += "uint fanout_probe; };\nvoid main() { fanout_probe = 0u; }\n";
        let text = rewrite::assemble(
            outline,
            "layout(local_size_x = 1) in;",
            &glue,
            [],
            &Default::default(),
        );
        let entry = unit
            .compile_spliced(PROBE_BLOCK, &text)
            .map_err(|error| name_unknown_type(error, types))?;

        let found = entry
            .interface
            .binding(PROBE_BLOCK)
            .and_then(|binding| Some((binding.binding, binding.block()?)));
        let (binding, block) =
            found.ok_or_else(|| unit.error("the layout of the records cannot be read"))?;
        let mut elements = Vec::new();
        for ((glsl, node), member) in types.iter().zip(&block.members) {
            if let Type::Array {
                element, stride, ..
            } = &member.ty
            {
                within(
                    node.location,
                    &format!("the size in bytes of `{glsl}`"),
                    (*stride).into(),
                    MOST_RECORD_BYTES,
                )?;
                if stride % 4 != 0 {
                    return Err(node.location.error(format!(
                        "`{glsl}` has {stride} bytes: pad it to a multiple of 4"
                    )));
                }
                elements.push(Element {
                    ty: (**element).clone(),
                    glsl: (*glsl).to_owned(),
                    stride: *stride,
                });
            }
        }
        Ok(Self { elements, binding })
    }

    pub fn element(&self, glsl: Option<&str>) -> Option<Element> {
        self.elements
            .iter()
            .find(|element| Some(element.glsl.as_str()) == glsl)
            .cloned()
    }
}

/// Only a type's name can be wrong on a pragma's line of the probe, and the compiler does not quote it.
fn name_unknown_type(error: CompileError, types: &[(&str, &NodePragma<'_>)]) -> CompileError {
    let place = error
        .diagnostics()
        .first()
        .map(|first| (&first.file, first.line));
    let culprit = types.iter().find(|(ty, node)| {
        node.record == Some(*ty) && place == Some((&node.location.file, Some(node.location.line)))
    });
    match culprit {
        Some((ty, node)) => node.location.error(format!(
            "node `{}` takes `{ty}`, which is not a type that a buffer can hold",
            node.name
        )),
        None => error,
    }
}
