//! Compiles a file that declares a work graph: checks it, plans its kernels, and writes each one's `main`.

mod code;
mod cycles;
mod declare;
mod fusion;
mod glue;
mod glue_calls;
mod glue_launches;
mod glue_outlets;
mod glue_views;
mod large_records;
mod limits;
mod outline;
mod pragmas;
mod reach;
mod rewrite;
mod signature;
mod tallies;
mod unrolling;

use super::Result;
use super::preprocessed::Preprocessed;
use super::unit::{Unit, compile_each};
use crate::shader::graph::layout::{ControlLayout, MEMORY_BINDING};
use crate::shader::graph::plan::{ConsumerKind, Plan};
use crate::shader::{Access, Entry, Shader};
use fusion::Fusion;
use glue::{Glue, PlanContext, Purpose};
use outline::Outline;
use pragmas::Pragmas;
use signature::{Probe, Signature};

/// `source` has at least one pragma that is not `kernel`.
pub(super) fn compile(unit: &Unit<'_>, source: &Preprocessed) -> Result<Shader> {
    let pragmas = Pragmas::parse(&source.pragmas)?;
    if pragmas.nodes.is_empty() {
        return Err(unit.error("a graph needs at least one `#pragma node`"));
    }
    let outline = Outline::new(source)?;
    let signatures = pragmas
        .nodes
        .iter()
        .map(|node| Signature::of(node, &outline))
        .collect::<Result<Vec<_>>>()?;
    let mut types = Vec::new();
    for (node, signature) in pragmas.nodes.iter().zip(&signatures) {
        types.extend(
            signature
                .record
                .as_deref()
                .into_iter()
                .chain(node.constants)
                .map(|ty| (ty, node)),
        );
    }
    types.sort_by_key(|&(ty, _)| ty);
    types.dedup_by_key(|&mut (ty, _)| ty);
    let probe = Probe::compile(unit, &outline, &types)?;

    let (mut graph, output_locations) = declare::declare(&pragmas, &signatures, &probe)?;
    let functions: Vec<_> = signatures.iter().map(|signature| signature.item).collect();
    let code = code::read_nodes(&graph, &outline, &functions)?;
    cycles::mark_cycles(&mut graph, &pragmas.nodes, &output_locations)?;
    cycles::check_reachable(&graph, &pragmas.nodes)?;
    for (node, code) in graph.nodes.iter_mut().zip(&code) {
        node.loops = code.loops;
    }

    let mut entries = Vec::new();
    let mut compile_plan = |fusion: Fusion<'_>, suffix: &str| -> Result<Plan> {
        let plan = fusion.plan(suffix);
        let context = PlanContext {
            graph: &graph,
            outline: &outline,
            signatures: &signatures,
            code: &code,
            fusion: &fusion,
            plan: &plan,
            layout: ControlLayout::new(&graph, &plan),
            binding: probe.binding,
        };
        let consumers = Vec::from_iter(plan.consumers.iter().enumerate());
        entries.extend(compile_each(&consumers, |&(index, consumer)| {
            let compile_for = |purpose| {
                let text = Glue::kernel(&context, index, purpose);
                unit.compile_spliced(&consumer.kernel, &text)
                    .map_err(|error| code::explain(&graph, consumer.roots[0], error))
            };
            if consumer.nodes().any(|node| code[node].needs_checking()) {
                compile_for(Purpose::Checking)?;
            }
            Ok(with_one_view(compile_for(Purpose::Running)?, probe.binding))
        })?);
        Ok(plan)
    };
    let fused = compile_plan(Fusion::all_that_pays(&graph, &code), "")?;
    let runs_on_chip = fused.consumers.iter().any(|consumer| {
        !consumer.fused.is_empty() || matches!(consumer.kind, ConsumerKind::Recursive { .. })
    });
    let apart = runs_on_chip
        .then(|| compile_plan(Fusion::none(&graph, &code), " (apart)"))
        .transpose()?;
    (graph.fused, graph.apart) = (fused, apart);
    Ok(Shader::new(&unit.name, entries, Some(graph)))
}

/// The glue declares the graph's buffer once for each type in it. The host binds it once.
fn with_one_view(mut entry: Entry, number: u32) -> Entry {
    entry.interface.bindings.retain_mut(|binding| {
        if (binding.set, binding.binding) != (0, number) {
            return true;
        }
        binding.access = Access::READ_WRITE;
        binding.names().any(|name| name == MEMORY_BINDING)
    });
    entry
}
