//! Makes a valid graph at random.
//!
//! Outputs lead to later ports, except within a cycle, which is a run of neighbouring ports.

use crate::blueprint::{
    Access, Blueprint, Budget, Cycle, Grid, Mode, Node, Port, Record, Request, port_name,
};
use crate::random::Random;

pub fn blueprint(random: &mut Random) -> Blueprint {
    let mut blueprint = Blueprint::default();
    let ports = random.pick(&[1, 2, 2, 3, 3, 3, 4, 4, 5]);
    while blueprint.ports.len() < ports {
        add_ports(&mut blueprint.ports, random, ports);
    }
    for port in 0..ports {
        add_nodes(&mut blueprint, random, port);
    }
    let breaks_limits = random.percent(60);
    for (node, targets) in targets(&blueprint, random).into_iter().enumerate() {
        blueprint.nodes[node].budgets =
            budgets(&blueprint.nodes[node], random, targets, breaks_limits);
    }
    blueprint
}

/// Adds a cycle, a port that shares an earlier one's input, or a plain port.
fn add_ports(ports: &mut Vec<Port>, random: &mut Random, total: usize) {
    let first_port = ports.len();
    let can_be_shared = |&port: &usize| ports[port].cycle.is_none() && ports[port].shares.is_none();
    let sources: Vec<_> = (0..first_port).filter(can_be_shared).collect();
    if total == 1 || random.percent(35) {
        let last_depth = random.pick(&[0, 1, 2, 3, 4, 5, 7, 12, 40]);
        let cycle = Some(Cycle {
            first_port,
            last_depth,
        });
        for index in 0..random.pick(&[1, 1, 2, 2, 3]).min(total - first_port) {
            let declares_recursion = index == 0 || random.percent(25);
            ports.push(Port {
                cycle,
                declares_recursion,
                ..plain_port(random)
            });
        }
    } else if !sources.is_empty() && random.percent(25) {
        let source = random.pick(&sources);
        ports.push(Port {
            shares: Some(source),
            ..ports[source].clone()
        });
    } else {
        ports.push(plain_port(random));
    }
}

fn plain_port(random: &mut Random) -> Port {
    let (array_length, members) = match random.within(0..=9) {
        0 | 1 => {
            let length = random.within(1..=5);
            (Some(length), (0..length).collect())
        }
        2 => (Some(9), vec![1, 3, 4, 5, 8]),
        3 => (Some(1000), vec![random.within(0..=500), 998]),
        _ => (None, vec![0]),
    };
    Port {
        record: record(random),
        array_length,
        members,
        shares: None,
        cycle: None,
        declares_recursion: false,
    }
}

fn record(random: &mut Random) -> Record {
    match random.within(0..=9) {
        0 => Record::Empty,
        1..=3 => Record::Key,
        _ => {
            let dimensions = random.within(1..=3) as usize;
            let spreads = [[random.pick(&[2, 3, 5, 50]), 1, 1], [3, 2, 1], [2, 2, 2]];
            let payload = random.pick(&[1, 1, 1, 1, 2, 2, 3, 5, 11, 70]);
            Record::Struct {
                dimensions,
                spread: spreads[dimensions - 1],
                payload,
            }
        }
    }
}

/// Adds a port's one function, or two that divide its members.
fn add_nodes(blueprint: &mut Blueprint, random: &mut Random, index: usize) {
    let port = &blueprint.ports[index];
    let functions = if port.members.len() > 1 && random.percent(50) {
        2
    } else {
        1
    };
    let make_mode = random.pick(&[
        thread,
        thread,
        thread,
        broadcasting,
        broadcasting,
        coalescing,
    ]);
    for function in 0..functions {
        let mode = make_mode(random, port.record);
        blueprint.nodes.push(Node {
            name: if functions == 1 {
                port_name(index)
            } else {
                format!("Part{function}Of{index}")
            },
            port: index,
            members: port
                .members
                .iter()
                .copied()
                .skip(function)
                .step_by(functions)
                .collect(),
            mode,
            is_entry: index == 0 || (port.shares.is_none() && random.percent(25)),
            has_constants: random.percent(30),
            reports_gauge: random.percent(25),
            loops: mode.batch() > mode.invocations() || random.percent(35),
            cooperates: mode.acts_as_group() && random.percent(40),
            budgets: Vec::new(),
        });
    }
}

fn thread(_: &mut Random, _: Record) -> Mode {
    Mode::Thread
}

fn broadcasting(random: &mut Random, record: Record) -> Mode {
    let (grid, access) = match record {
        Record::Struct {
            spread: [x, y, z], ..
        } => {
            let largest = random.pick(&[[x, y, z], [x, y, z], [x - 1, y, z], [x + 3, 1, z]]);
            let grid = if random.percent(70) {
                Grid::FromRecord { largest }
            } else {
                fixed_grid(random)
            };
            (
                grid,
                random.pick(&[Access::Parameter, Access::InPlace, Access::Writable]),
            )
        }
        _ => (fixed_grid(random), Access::Parameter),
    };
    Mode::Broadcasting {
        size: size(random),
        grid,
        access,
    }
}

fn fixed_grid(random: &mut Random) -> Grid {
    Grid::Fixed(random.pick(&[
        [1, 1, 1],
        [1, 1, 1],
        [2, 1, 1],
        [3, 1, 1],
        [1, 2, 2],
        [7, 3, 1],
    ]))
}

fn coalescing(random: &mut Random, _: Record) -> Mode {
    Mode::Coalescing {
        size: size(random),
        batch: random.pick(&[1, 1, 2, 3, 8, 33, 100]),
    }
}

fn size(random: &mut Random) -> [u32; 3] {
    random.pick(&[
        [1, 1, 1],
        [3, 1, 1],
        [8, 1, 1],
        [2, 2, 2],
        [5, 3, 1],
        [40, 1, 1],
        [8, 9, 1],
    ])
}

/// The ports that each node sends to.
fn targets(blueprint: &Blueprint, random: &mut Random) -> Vec<Vec<usize>> {
    let mut targets = vec![Vec::new(); blueprint.nodes.len()];
    let mut connect = |random: &mut Random, from: usize, to: usize| {
        let senders: Vec<_> = blueprint.nodes_of(from).collect();
        let chosen = random.pick(&senders);
        for sender in senders {
            if (sender == chosen || random.percent(60)) && !targets[sender].contains(&to) {
                targets[sender].push(to);
            }
        }
    };
    let ports = &blueprint.ports;
    for (to, port) in ports
        .iter()
        .enumerate()
        .filter(|(_, port)| port.shares.is_none())
    {
        let cycle: Vec<_> = (0..ports.len())
            .filter(|&from| blueprint.stays_in_cycle(from, to))
            .collect();
        if let Some(position) = cycle.iter().position(|&member| member == to) {
            connect(
                random,
                cycle[(position + cycle.len() - 1) % cycle.len()],
                to,
            );
        }
        if to > 0 && cycle.first().is_none_or(|&first| first == to) {
            let from = random.within(0..=to as u32 - 1) as usize;
            connect(random, from, to);
        }
        for from in 0..ports.len() {
            if (from < to || (port.declares_recursion && cycle.contains(&from)))
                && random.percent(20)
            {
                connect(random, from, to);
            }
        }
    }
    targets
}

fn budgets(
    node: &Node,
    random: &mut Random,
    mut targets: Vec<usize>,
    breaks_limits: bool,
) -> Vec<Budget> {
    let mut budgets = Vec::new();
    while !targets.is_empty() {
        let sharing = if random.percent(40) { 2 } else { 1 };
        let senders = if node.mode.acts_as_group() {
            node.mode.invocations()
        } else {
            1
        };
        let most = match (node.loops, node.mode.batch()) {
            (true, 1) => random.pick(&[1, 2, 3, 4, 8, 70]),
            _ => random.pick(&[1, 1, 2, 2, (senders + 1).min(20)]),
        };
        // What a batch loses would depend on which records it holds.
        let may_exceed = breaks_limits && node.mode.batch() == 1 && random.percent(60);
        let requests = [
            Request::Send,
            Request::Send,
            Request::Ask,
            Request::AskGroup,
        ];
        budgets.push(Budget {
            targets: targets.split_off(targets.len().saturating_sub(sharing)),
            most,
            excess: if may_exceed {
                random.within(1..=if node.loops { 9 } else { senders })
            } else {
                0
            },
            ordered: random.percent(25),
            request: random.pick(&requests[..3 + usize::from(node.mode.acts_as_group())]),
            is_careful: !breaks_limits || random.percent(30),
        });
    }
    budgets
}
