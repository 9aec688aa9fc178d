//! Finds a graph's cycles, and checks that each is bounded and that every node can run.

use super::limits::{MOST_SAVED_GENERATIONS, within};
use super::pragmas::NodePragma;
use super::reach::{Reach, reached};
use crate::compile::Result;
use crate::compile::error::Location;
use crate::shader::graph::{Cycle, GraphDeclaration, Output};

/// For each port, the ports that get records along those of its nodes' outputs that `counts`.
pub(super) fn successors(
    graph: &GraphDeclaration,
    counts: impl Fn(&Output, usize) -> bool,
) -> Vec<Vec<usize>> {
    let mut successors = vec![Vec::new(); graph.ports.len()];
    for output in &graph.outputs {
        let receivers = graph
            .receivers(output.to)
            .filter(|&port| counts(output, port));
        successors[graph.nodes[output.from].port].extend(receivers);
    }
    successors
}

pub(super) fn mark_cycles(
    graph: &mut GraphDeclaration,
    pragmas: &[NodePragma<'_>],
    output_locations: &[&Location],
) -> Result<()> {
    check_bounded(graph, output_locations)?;
    let reach = Reach::new(&successors(graph, |_, _| true));
    let mut saved_generations = 0;
    for (id, ports) in reach.components().into_iter().enumerate() {
        let nodes: Vec<_> = ports
            .iter()
            .flat_map(|&port| &graph.ports[port].nodes)
            .map(|&node| &pragmas[node])
            .collect();
        let mut bounds = nodes
            .iter()
            .filter_map(|node| Some((node, node.recursion?)));
        let Some((head, last_depth)) = bounds.next() else {
            continue;
        };
        if !reach.leads(ports[0], ports[0]) {
            return Err(head.location.error(format!(
                "node `{0}` declares recursion, but no output leads back to it. Add `#pragma output {0} -> {1} max(n)`",
                head.name, head.port()
            )));
        }
        if let Some((other, bound)) = bounds.find(|&(_, bound)| bound != last_depth) {
            return Err(other.location.error(format!(
                "`{}` and `{}` are in one cycle and share its depth, but declare recursion({last_depth}) and recursion({bound})",
                head.name, other.name
            )));
        }
        let has_sharers = |node: &NodePragma<'_>| {
            pragmas
                .iter()
                .any(|other| other.shares == Some(node.port()))
        };
        if let Some(node) = nodes
            .iter()
            .find(|node| node.shares.is_some() || has_sharers(node))
        {
            return Err(node.location.error(format!(
                "`{}` is in a cycle, so its input cannot be shared",
                node.name
            )));
        }
        saved_generations += (nodes.len() * ports.len()) as u64 * u64::from(last_depth + 1);
        within(
            head.location,
            "the recursion times the square of the nodes in the cycles",
            saved_generations,
            MOST_SAVED_GENERATIONS,
        )?;
        for port in ports {
            graph.ports[port].cycle = Some(Cycle { id, last_depth });
        }
    }
    Ok(())
}

/// With the outputs that start a lap taken out, no cycle may be left.
fn check_bounded(graph: &GraphDeclaration, output_locations: &[&Location]) -> Result<()> {
    let reach = Reach::new(&successors(graph, |_, port| !graph.ports[port].starts_lap));
    let Some(ports) = reach
        .components()
        .into_iter()
        .find(|ports| reach.leads(ports[0], ports[0]))
    else {
        return Ok(());
    };
    let closes = |output: &Output| {
        ports.contains(&graph.nodes[output.from].port)
            && graph.receivers(output.to).any(|port| ports.contains(&port))
    };
    let last = graph.outputs.iter().rposition(closes).unwrap_or(0);
    let names: Vec<_> = ports
        .iter()
        .map(|&port| format!("`{}`", graph.ports[port].name))
        .collect();
    Err(output_locations[last].error(format!(
        "this output closes a cycle with no bound, through {}. Add `recursion(n)` to a node of the cycle",
        names.join(", ")
    )))
}

pub(super) fn check_reachable(graph: &GraphDeclaration, pragmas: &[NodePragma<'_>]) -> Result<()> {
    let nodes_of = |port: usize| graph.ports[port].nodes.iter().copied();
    let successors: Vec<Vec<_>> = (0..graph.nodes.len())
        .map(|node| {
            let sharers = graph.ports[graph.nodes[node].port].sharers.iter().copied();
            let receivers = graph
                .outputs_of(node)
                .flat_map(|(_, output)| graph.receivers(output.to));
            receivers.chain(sharers).flat_map(nodes_of).collect()
        })
        .collect();
    let entries: Vec<_> = (0..graph.nodes.len())
        .filter(|&node| graph.nodes[node].is_entry)
        .collect();
    match reached(&successors, &entries).into_iter().position(|is_reached| !is_reached) {
        Some(node) => Err(pragmas[node].location.error(format!(
            "node `{}` is unreachable: mark it `entry`, or add an output to it from a node that runs",
            pragmas[node].name
        ))),
        None => Ok(()),
    }
}
