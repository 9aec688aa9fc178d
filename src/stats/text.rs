//! A snapshot as one line, and as a table.
//!
//! Names are escaped as Rust escapes them, so none can break a line or steer a terminal.

use std::fmt;

use super::{Gauge, Node, NodeCounters, Snapshot};

const NODE_HEADINGS: [&str; 8] = [
    "node",
    "launches",
    "in",
    "out",
    "refused",
    "peak request",
    "depth",
    "refused recursions",
];
const GAUGE_HEADINGS: [&str; 3] = ["gauge", "peak", "capacity"];

impl Snapshot {
    /// One line with every node and gauge. A node's counters are left out while they are zero.
    pub fn summary(&self) -> String {
        let nodes = self
            .nodes()
            .map(|(node, counters)| node_summary(node, counters));
        let gauges = self.gauges().map(|(gauge, peak)| {
            format!(
                "{} peak={peak}/{}",
                gauge.name.escape_debug(),
                gauge.capacity
            )
        });
        let parts = if self.is_empty() {
            "nothing counted".to_owned()
        } else {
            Vec::from_iter(nodes.chain(gauges)).join(" | ")
        };
        format!("{}: {parts}", self.layout().name().escape_debug())
    }
}

fn node_summary(node: &Node, counters: &NodeCounters) -> String {
    let mut text = format!(
        "{} launches={}",
        node.name.escape_debug(),
        counters.launches
    );
    let values = [
        ("in", counters.input_records, None),
        ("out", counters.output_records, None),
        ("refused", counters.refused_outputs, None),
        (
            "peak",
            counters.peak_requested_outputs.into(),
            Some(node.max_outputs),
        ),
        (
            "depth",
            counters.deepest_recursion.into(),
            Some(node.max_recursion),
        ),
        ("refused_recursions", counters.refused_recursions, None),
    ];
    for (label, value, limit) in values {
        match (value, limit) {
            (0, _) => {}
            (_, None) => text += &format!(" {label}={value}"),
            (_, Some(limit)) => text += &format!(" {label}={value}/{limit}"),
        }
    }
    text
}

/// The layout's name, a table of the nodes, a table of the gauges, and the findings.
impl fmt::Display for Snapshot {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}", self.layout().name().escape_debug())?;
        write_table(
            formatter,
            NODE_HEADINGS,
            self.nodes().map(node_row).collect(),
        )?;
        write_table(
            formatter,
            GAUGE_HEADINGS,
            self.gauges().map(gauge_row).collect(),
        )?;
        for finding in self.findings() {
            write!(formatter, "\n  ! {finding}")?;
        }
        Ok(())
    }
}

fn node_row((node, counters): (&Node, &NodeCounters)) -> [String; 8] {
    [
        node.name.escape_debug().to_string(),
        grouped(counters.launches),
        grouped(counters.input_records),
        grouped(counters.output_records),
        grouped(counters.refused_outputs),
        against_limit(counters.peak_requested_outputs, node.max_outputs),
        against_limit(counters.deepest_recursion, node.max_recursion),
        grouped(counters.refused_recursions),
    ]
}

fn gauge_row((gauge, peak): (&Gauge, u32)) -> [String; 3] {
    [
        gauge.name.escape_debug().to_string(),
        grouped(peak.into()),
        grouped(gauge.capacity.into()),
    ]
}

fn against_limit(value: u32, limit: u32) -> String {
    if value == 0 && limit == 0 {
        "-".to_owned()
    } else {
        format!("{} / {}", grouped(value.into()), grouped(limit.into()))
    }
}

/// The number with a comma between each three digits.
pub(crate) fn grouped(value: u64) -> String {
    match value / 1000 {
        0 => value.to_string(),
        thousands => format!("{},{:03}", grouped(thousands), value % 1000),
    }
}

/// Writes the first column flush left and the others flush right, or nothing if there are no rows.
pub(crate) fn write_table<const COLUMNS: usize>(
    formatter: &mut fmt::Formatter<'_>,
    headings: [&str; COLUMNS],
    mut rows: Vec<[String; COLUMNS]>,
) -> fmt::Result {
    /// A longer name overflows its column rather than widening every row.
    const WIDEST_COLUMN: usize = 48;

    if rows.is_empty() {
        return Ok(());
    }
    rows.insert(0, headings.map(str::to_owned));
    let widths: [usize; COLUMNS] = std::array::from_fn(|column| {
        let widths = rows.iter().map(|row| row[column].chars().count());
        widths.max().unwrap_or(0).min(WIDEST_COLUMN)
    });
    for row in &rows {
        for (column, (cell, width)) in row.iter().zip(widths).enumerate() {
            if column == 0 {
                write!(formatter, "\n  {cell:<width$}")?;
            } else {
                write!(formatter, "  {cell:>width$}")?;
            }
        }
    }
    Ok(())
}
