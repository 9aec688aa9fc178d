//! Turns the pragmas into a graph, and checks that its parts fit together.

use std::collections::HashMap;

use super::limits::{MOST_CONSTANT_BYTES, MOST_OUTPUT_RECORDS, MOST_OUTPUTS, within};
use super::pragmas::{Mode, NodePragma, OutputPragma, Pragmas};
use super::signature::{Probe, Signature};
use crate::compile::error::Location;
use crate::compile::{CompileError, Result};
use crate::shader::graph::plan::Plan;
use crate::shader::graph::{Element, GraphDeclaration, GridField, Launch, Node, Output, Port};
use crate::shader::{Scalar, ScalarKind, Type};

/// A graph with no cycles marked and no plan yet, and where each of its outputs was declared.
pub(super) fn declare<'a>(
    pragmas: &Pragmas<'a>,
    signatures: &[Signature<'_>],
    probe: &Probe,
) -> Result<(GraphDeclaration, Vec<&'a Location>)> {
    let mut graph = GraphDeclaration {
        nodes: Vec::new(),
        ports: Vec::new(),
        outputs: Vec::new(),
        gauges: pragmas.gauges.clone(),
        fused: Plan::default(),
        apart: None,
    };
    let mut constant_bytes = 0;
    for (pragma, signature) in pragmas.nodes.iter().zip(signatures) {
        add_node(&mut graph, &pragmas.nodes, signature, probe)?;
        if let Some(Node {
            constants: Some(constants),
            ..
        }) = graph.nodes.last()
        {
            constant_bytes += u64::from(constants.stride)
                * graph.nodes[graph.nodes.len() - 1].member_span().len() as u64;
        }
        within(
            pragma.location,
            "the size in bytes of all nodes' constants",
            constant_bytes,
            MOST_CONSTANT_BYTES,
        )?;
    }
    for node in 0..graph.nodes.len() {
        add_sharer(&mut graph, &pragmas.nodes, node)?;
    }

    let mut by_sender: HashMap<_, Vec<_>> = HashMap::new();
    for output in &pragmas.outputs {
        if !graph.node_names().any(|name| name == output.from) {
            return Err(unknown(
                output.location,
                "node",
                output.from,
                graph.node_names(),
            ));
        }
        by_sender.entry(output.from).or_default().push(output);
    }
    let mut locations = Vec::new();
    for (node, pragma) in pragmas.nodes.iter().enumerate() {
        graph.nodes[node].outputs = graph.outputs.len()..graph.outputs.len();
        for output in by_sender.get(pragma.name).into_iter().flatten() {
            add_outputs(&mut graph, &pragmas.nodes, node, output)?;
            locations.resize(graph.outputs.len(), output.location);
        }
    }
    Ok((graph, locations))
}

/// An error for a name that is not among `known`.
pub(super) fn unknown<'a>(
    location: &Location,
    what: &str,
    name: &str,
    known: impl Iterator<Item = &'a str>,
) -> CompileError {
    let known: Vec<_> = known.collect();
    let known = if known.is_empty() {
        "none".to_owned()
    } else {
        known.join(", ")
    };
    location.error(format!(
        "there is no {what} `{name}`. The graph has: {known}"
    ))
}

pub(super) fn find_port(
    graph: &GraphDeclaration,
    location: &Location,
    name: &str,
) -> Result<usize> {
    if let Some(port) = graph.ports.iter().position(|port| port.name == name) {
        return Ok(port);
    }
    Err(match graph.nodes.iter().find(|node| node.name == name) {
        Some(node) => location.error(format!(
            "`{name}` is a member of `{0}`: send to `{0}`",
            graph.ports[node.port].name
        )),
        None => unknown(
            location,
            "target",
            name,
            graph.ports.iter().map(|port| port.name.as_str()),
        ),
    })
}

pub(super) fn record_name(record: Option<&Element>) -> String {
    record.map_or("empty records".to_owned(), |record| {
        format!("`{}`", record.glsl)
    })
}

/// Adds the next node of `pragmas`.
fn add_node(
    graph: &mut GraphDeclaration,
    pragmas: &[NodePragma<'_>],
    signature: &Signature<'_>,
    probe: &Probe,
) -> Result<()> {
    let index = graph.nodes.len();
    let pragma = &pragmas[index];
    if let Some(first) = pragmas[..index]
        .iter()
        .find(|earlier| earlier.name == pragma.name)
    {
        return Err(pragma.location.error(format!(
            "node `{}` is already declared at {}",
            pragma.name, first.location
        )));
    }
    let record = probe.element(signature.record.as_deref());
    let launch = match pragma.mode {
        Mode::Thread => Launch::Thread,
        Mode::Coalescing => Launch::Coalescing {
            size: pragma.size,
            batch: pragma.batch,
        },
        Mode::Broadcasting => Launch::Broadcasting {
            size: pragma.size,
            grid: pragma.grid,
            grid_field: pragma
                .grid_field
                .map(|name| grid_field(pragma, name, signature, record.as_ref()))
                .transpose()?,
            writable: pragma.writable,
        },
    };

    let existing = graph
        .ports
        .iter()
        .position(|port| port.name == pragma.port());
    let port = existing.unwrap_or(graph.ports.len());
    if existing.is_some() {
        check_fellow_member(&graph.ports[port], pragmas, pragma, record.as_ref())?;
    } else {
        graph.ports.push(Port {
            name: pragma.port().to_owned(),
            array_length: pragma.array.map(|(_, length)| length),
            record,
            nodes: Vec::new(),
            sharers: Vec::new(),
            cycle: None,
            starts_lap: false,
        });
    }
    graph.ports[port].nodes.push(index);
    graph.ports[port].starts_lap |= pragma.recursion.is_some();
    graph.nodes.push(Node {
        name: pragma.name.to_owned(),
        port,
        members: pragma.members.clone(),
        launch,
        is_entry: pragma.is_entry,
        outputs: 0..0,
        budgets: Vec::new(),
        warn_outputs: pragma.warn,
        constants: probe.element(pragma.constants),
        loops: false,
    });
    Ok(())
}

fn grid_field(
    pragma: &NodePragma<'_>,
    name: &str,
    signature: &Signature<'_>,
    record: Option<&Element>,
) -> Result<GridField> {
    let found = record.and_then(|record| match &record.ty {
        Type::Struct(layout) => layout
            .member(name)
            .map(|member| (Some(name), member.offset, &member.ty)),
        whole => (signature.record_parameter == Some(name)).then_some((None, 0, whole)),
    });
    let Some((field, offset, ty)) = found else {
        return Err(pragma.location.error(format!(
            "node `{}` takes its grid from `{name}`, but {} has no such field. A fixed grid is numbers or macros",
            pragma.name, record_name(record)
        )));
    };
    const UINT: Scalar = Scalar {
        kind: ScalarKind::Uint,
        bytes: 4,
    };
    let dimensions = match *ty {
        Type::Scalar(UINT) => 1,
        Type::Vector {
            scalar: UINT,
            length: length @ (2 | 3),
        } => length,
        _ => {
            return Err(pragma.location.error(format!(
                "the grid `{name}` is a `{ty}`, and must be a `uint`, `uvec2` or `uvec3`"
            )));
        }
    };
    Ok(GridField {
        name: field.map(str::to_owned),
        word: offset / 4,
        dimensions,
    })
}

fn check_fellow_member(
    port: &Port,
    pragmas: &[NodePragma<'_>],
    pragma: &NodePragma<'_>,
    record: Option<&Element>,
) -> Result<()> {
    for fellow in port.nodes.iter().map(|&node| &pragmas[node]) {
        let shared_member = fellow.members.iter().find_map(|theirs| {
            let overlapping = pragma
                .members
                .iter()
                .find(|ours| ours.start < theirs.end && theirs.start < ours.end);
            overlapping.map(|ours| ours.start.max(theirs.start))
        });
        let clash = if fellow.array != pragma.array {
            "give it different lengths".to_owned()
        } else if fellow.mode != pragma.mode {
            format!(
                "one is {} and the other {}",
                pragma.mode.word(),
                fellow.mode.word()
            )
        } else if port.record.as_ref() != record {
            format!(
                "one takes {} and the other {}",
                record_name(record),
                record_name(port.record.as_ref())
            )
        } else if fellow.shares != pragma.shares {
            "differ in `shares`".to_owned()
        } else if let Some(member) = shared_member {
            format!("both are member {member}")
        } else {
            continue;
        };
        return Err(pragma.location.error(format!(
            "`{}` and `{}` are both in `{}`, but {clash}",
            pragma.name, fellow.name, port.name
        )));
    }
    Ok(())
}

/// The members that a port has, with neighbouring ranges joined.
pub(super) fn members_of(graph: &GraphDeclaration, port: usize) -> Vec<std::ops::Range<u32>> {
    let mut ranges: Vec<_> = graph.ports[port]
        .nodes
        .iter()
        .flat_map(|&node| graph.nodes[node].members.clone())
        .collect();
    ranges.sort_by_key(|range| range.start);
    ranges.dedup_by(|later, earlier| {
        let joins = later.start <= earlier.end;
        if joins {
            earlier.end = earlier.end.max(later.end);
        }
        joins
    });
    ranges
}

fn add_sharer(graph: &mut GraphDeclaration, pragmas: &[NodePragma<'_>], node: usize) -> Result<()> {
    let pragma = &pragmas[node];
    let Some(name) = pragma.shares else {
        return Ok(());
    };
    let (own, source) = (
        graph.nodes[node].port,
        find_port(graph, pragma.location, name)?,
    );
    let (own_record, source_record) = (
        graph.ports[own].record.as_ref(),
        graph.ports[source].record.as_ref(),
    );
    let fault = if pragmas[graph.ports[source].nodes[0]].shares.is_some() {
        format!("`{name}` has no input of its own")
    } else if pragma.is_entry {
        format!("it is an entry: make `{name}` the entry")
    } else if own_record != source_record {
        format!(
            "it takes {}, and `{name}` takes {}",
            record_name(own_record),
            record_name(source_record)
        )
    } else if members_of(graph, own) != members_of(graph, source) {
        "their array members differ".to_owned()
    } else {
        if !graph.ports[source].sharers.contains(&own) {
            graph.ports[source].sharers.push(own);
        }
        return Ok(());
    };
    Err(pragma.location.error(format!(
        "`{}` cannot share the input of `{name}`: {fault}",
        pragma.name
    )))
}

fn add_outputs(
    graph: &mut GraphDeclaration,
    pragmas: &[NodePragma<'_>],
    from: usize,
    pragma: &OutputPragma<'_>,
) -> Result<()> {
    let budget = graph.nodes[from].budgets.len();
    graph.nodes[from].budgets.push(pragma.most);
    for target in &pragma.targets {
        let to = find_port(graph, pragma.location, target)?;
        if let Some(source) = pragmas[graph.ports[to].nodes[0]].shares {
            return Err(pragma.location.error(format!(
                "`{target}` shares the input of `{source}`: send to `{source}`"
            )));
        }
        if graph.outputs_of(from).any(|(_, output)| output.to == to) {
            return Err(pragma.location.error(format!(
                "`{}` already has an output to `{target}`",
                pragma.from
            )));
        }
        graph.outputs.push(Output {
            from,
            to,
            budget,
            ordered: pragma.ordered,
        });
        graph.nodes[from].outputs.end += 1;
    }
    let node = &graph.nodes[from];
    within(
        pragma.location,
        &format!("the number of outputs of `{}`", node.name),
        node.outputs.len() as u64,
        MOST_OUTPUTS,
    )?;
    let records = node.budgets.iter().copied().map(u64::from).sum();
    within(
        pragma.location,
        &format!("the sum of the maximums of `{}`", node.name),
        records,
        MOST_OUTPUT_RECORDS,
    )
}
