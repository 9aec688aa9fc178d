//! Compares what a device did with what the interpreter expects.

use std::collections::{BTreeMap, HashSet};

use bytemuck::{Pod, Zeroable};
use fanout::graph::Report;
use fanout::stats::{NodeCounters, Snapshot};

use crate::blueprint::{Blueprint, port_name};
use crate::glsl::GAUGE;
use crate::interpreter::Expected;

/// What a node counts for itself, in `rules.glsl`.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Tally {
    visits: u32,
    checksum: u32,
    launches: u32,
    accepted: u32,
}

pub fn results(blueprint: &Blueprint, expected: &Expected, tallies: &[Tally]) {
    for (index, (node, tally)) in blueprint.nodes.iter().zip(tallies).enumerate() {
        let (name, counters) = (&node.name, &expected.counters[index]);
        assert_eq!(
            [tally.visits, tally.checksum],
            expected.visits[index],
            "the visits of {name}, and their checksum"
        );
        assert_eq!(
            u64::from(tally.accepted),
            counters.output_records,
            "the sends of {name} that returned true"
        );
        let launches = counters.launches.div_ceil(node.mode.batch().into())..=counters.launches;
        assert!(
            launches.contains(&tally.launches.into()),
            "{name} saw {} launches, not {launches:?}",
            tally.launches
        );
    }
}

/// `reports` are those of all the calls of one run.
pub fn statistics(
    blueprint: &Blueprint,
    expected: &Expected,
    tallies: &[Tally],
    reports: &[Report],
) {
    let mut total = Snapshot::default();
    for report in reports {
        total.accumulate(&report.statistics).unwrap();
    }
    for (index, node) in blueprint.nodes.iter().enumerate() {
        let counted = *total.node(&node.name).unwrap();
        let (alone, batch) = (expected.counters[index], node.mode.batch());
        // A batch is one launch, whose request is that of all its records.
        let expected = NodeCounters {
            launches: tallies[index].launches.into(),
            refused_recursions: counted.refused_recursions.clamp(
                alone.refused_recursions.div_ceil(batch.into()),
                alone.refused_recursions,
            ),
            peak_requested_outputs: counted.peak_requested_outputs.clamp(
                alone.peak_requested_outputs,
                alone.peak_requested_outputs * batch,
            ),
            ..alone
        };
        assert_eq!(counted, expected, "the counters of {}", node.name);
    }
    assert_eq!(
        total.gauge_peak(GAUGE),
        Some(expected.gauge_peak),
        "the gauge"
    );
    outputs(blueprint, expected, reports);
    offenders(blueprint, expected, reports);
}

fn outputs(blueprint: &Blueprint, expected: &Expected, reports: &[Report]) {
    let mut counted = BTreeMap::new();
    for output in reports
        .iter()
        .flat_map(|report| &report.outputs)
        .filter(|output| output.records > 0)
    {
        *counted
            .entry((output.from.clone(), output.to.clone()))
            .or_default() += output.records;
    }
    let named = expected.outputs.iter().map(|(&(from, to), &records)| {
        ((blueprint.nodes[from].name.clone(), port_name(to)), records)
    });
    assert_eq!(counted, named.collect(), "the records along each output");
}

fn offenders(blueprint: &Blueprint, expected: &Expected, reports: &[Report]) {
    let offenders = || reports.iter().flat_map(|report| &report.offenders);
    for offender in offenders() {
        let node = blueprint
            .nodes
            .iter()
            .position(|node| node.name == offender.node)
            .unwrap();
        assert!(
            expected.offences.contains(&(offender.offence, node)),
            "this did not happen: {offender}"
        );
    }
    let reported: HashSet<_> = offenders().map(|offender| offender.offence).collect();
    assert_eq!(
        reported,
        expected
            .offences
            .iter()
            .map(|&(offence, _)| offence)
            .collect(),
        "the kinds of offence"
    );
}
