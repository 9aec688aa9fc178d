//! A graph and a report of it in Graphviz's DOT language.
//!
//! Shapes go by number. Names and messages appear only inside labels, through [`escaped`].

use std::collections::BTreeSet;
use std::fmt;

use super::count_text;
use crate::graph::shape::Fitted;
use crate::graph::{Graph, Report};
use crate::shader::graph::{Launch, Port};
use crate::stats::Finding;
use crate::stats::text::grouped;

const INK: &str = "#1f2933";
const FAINT_INK: &str = "#616e7c";
const BREACH: Colours = Colours {
    line: "#c81e1e",
    fill: "#fde8e8",
};
const WARNING: Colours = Colours {
    line: "#b45309",
    fill: "#fef3c7",
};
const HEALTHY: Colours = Colours {
    line: "#3e6fa8",
    fill: "#eef4fb",
};

/// A longer text is wrapped, and cut after so many lines.
const LINE_LETTERS: usize = 44;
const MOST_LINES: usize = 6;

struct Colours {
    line: &'static str,
    fill: &'static str,
}

impl Graph {
    /// A picture of the graph with the figures of one of its reports, for `dot -Tsvg`.
    ///
    /// A node shows its launch mode, its launches and, if [`Timing`](crate::graph::Timing) was on, its time.
    /// An edge shows its records, and is dashed if they ran inside their sender's pass. A node or gauge is
    /// red if it broke a limit and amber if it came near one.
    pub fn dot(&self, report: &Report) -> String {
        Picture {
            fitted: &self.fitted,
            report,
        }
        .to_string()
    }
}

struct Picture<'a> {
    fitted: &'a Fitted,
    report: &'a Report,
}

impl fmt::Display for Picture<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let title = Label::titled(&self.fitted.name).line(FAINT_INK, &self.report.outcome_text());
        writeln!(out, "digraph {{")?;
        writeln!(
            out,
            "  graph [fontname=Helvetica, fontsize=11, labelloc=t, nodesep=0.5, pad=0.2, label={title}];"
        )?;
        writeln!(
            out,
            "  node [fontname=Helvetica, fontsize=11, shape=box, style=\"rounded,filled\", margin=\"0.15,0.06\"];"
        )?;
        writeln!(
            out,
            "  edge [fontname=Helvetica, fontsize=11, color=\"{FAINT_INK}\", arrowsize=0.7];"
        )?;
        for index in 0..self.fitted.graph.nodes.len() {
            self.write_node(out, index)?;
        }
        for (index, port) in self.fitted.graph.ports.iter().enumerate() {
            self.write_port(out, index, port)?;
        }
        self.write_outputs(out)?;
        self.write_gauges(out)?;
        writeln!(out, "}}")
    }
}

impl Picture<'_> {
    fn write_node(&self, out: &mut fmt::Formatter<'_>, index: usize) -> fmt::Result {
        let graph = &self.fitted.graph;
        let node = &graph.nodes[index];
        let counters = self
            .report
            .statistics
            .node(&node.name)
            .copied()
            .unwrap_or_default();

        let mut label = Label::titled(&node.name).line(FAINT_INK, &launch_text(&node.launch));
        let mut work = count_text(counters.launches, "launch", "launches");
        if node.launch != Launch::Thread {
            work += &format!(
                " for {}",
                count_text(counters.input_records, "record", "records")
            );
        }
        label = label.line(INK, &work);
        if let limit @ 1.. = graph.last_depth(node.port) {
            label = label.line(
                INK,
                &format!("depth {} of {limit}", counters.deepest_recursion),
            );
        }
        if let Some(time) = self.time_text(&node.name) {
            label = label.line(INK, &time);
        }
        let offenders = self
            .report
            .offenders
            .iter()
            .filter(|offender| offender.node == node.name);
        let offences = offenders.map(|offender| format!("first: {offender}"));
        write_shape(
            out,
            &format!("node{index}"),
            label,
            self.findings(false, index),
            offences,
        )?;

        if node.is_entry {
            writeln!(
                out,
                "  input{index} [shape=plain, style=\"\", fontcolor=\"{FAINT_INK}\", label=input];"
            )?;
            writeln!(out, "  input{index} -> node{index};")?;
        }
        Ok(())
    }

    /// The time of the passes that a node ran in, and who else ran in them.
    fn time_text(&self, name: &str) -> Option<String> {
        let passes = || {
            self.report
                .times
                .iter()
                .filter(|time| time.nodes.iter().any(|node| node == name))
        };
        let time = passes()
            .map(|pass| pass.duration)
            .reduce(|total, duration| total + duration)?;
        let others: BTreeSet<_> = passes()
            .flat_map(|pass| &pass.nodes)
            .map(String::as_str)
            .filter(|&node| node != name)
            .collect();
        Some(match others.is_empty() {
            true => format!("{time:.1?}"),
            false => format!(
                "{time:.1?}, shared with {}",
                Vec::from_iter(others).join(", ")
            ),
        })
    }

    /// An array gets a shape of its own, where records arrive and fan out to its nodes.
    fn write_port(&self, out: &mut fmt::Formatter<'_>, index: usize, port: &Port) -> fmt::Result {
        if let Some(length) = port.array_length {
            let label = Label::titled(&format!("{}[{length}]", port.name));
            writeln!(
                out,
                "  array{index} [shape=box3d, style=\"\", color=\"{FAINT_INK}\", label={label}];"
            )?;
            for node in &port.nodes {
                writeln!(out, "  array{index} -> node{node} [style=dotted];")?;
            }
        }
        for &sharer in &port.sharers {
            writeln!(
                out,
                "  {} -> {} [style=dotted, label=\" same records\"];",
                self.port_shape(index),
                self.port_shape(sharer)
            )?;
        }
        Ok(())
    }

    fn port_shape(&self, index: usize) -> String {
        let port = &self.fitted.graph.ports[index];
        match (port.array_length, port.nodes.first()) {
            (None, Some(node)) => format!("node{node}"),
            _ => format!("array{index}"),
        }
    }

    fn write_outputs(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let graph = &self.fitted.graph;
        let most = self
            .report
            .outputs
            .iter()
            .map(|count| count.records)
            .fold(1, u64::max);
        for (output, count) in graph.outputs.iter().zip(&self.report.outputs) {
            let runs_inside = self.fitted.plan.consumers.iter().any(|consumer| {
                let is_fused = graph.ports[output.to]
                    .nodes
                    .iter()
                    .any(|node| consumer.fused.contains(node));
                is_fused && !output.ordered && consumer.nodes().any(|node| node == output.from)
            });
            let (style, note) = match (runs_inside, output.ordered) {
                (true, _) => ("dashed", "\\n same pass"),
                (_, true) => ("solid", "\\n ordered"),
                _ => ("solid", ""),
            };
            let width = 1.0 + 2.0 * (count.records as f64 / most as f64).sqrt();
            let (from, to, records) = (
                output.from,
                self.port_shape(output.to),
                grouped(count.records),
            );
            writeln!(
                out,
                "  node{from} -> {to} [style={style}, penwidth={width:.1}, label=\" {records}{note} \"];"
            )?;
        }
        Ok(())
    }

    fn write_gauges(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, (gauge, peak)) in self.report.statistics.gauges().enumerate() {
            let fill = format!(
                "peak {} of {}",
                grouped(peak.into()),
                grouped(gauge.capacity.into())
            );
            let label = Label::titled(&gauge.name)
                .line(FAINT_INK, "gauge")
                .line(INK, &fill);
            write_shape(
                out,
                &format!("gauge{index}"),
                label,
                self.findings(true, index),
                std::iter::empty(),
            )?;
        }
        Ok(())
    }

    fn findings(&self, of_gauge: bool, index: usize) -> impl Iterator<Item = &Finding> {
        self.report.findings.iter().filter(move |finding| {
            finding.kind.is_about_gauge() == of_gauge && finding.index == index
        })
    }
}

/// A box in the colour of its worst finding, with the findings and the notes under its label.
fn write_shape<'a>(
    out: &mut fmt::Formatter<'_>,
    id: &str,
    mut label: Label,
    findings: impl Iterator<Item = &'a Finding>,
    notes: impl Iterator<Item = String>,
) -> fmt::Result {
    let mut worst = None;
    for finding in findings {
        let is_breach = finding.kind.is_breach();
        label = label.line(
            if is_breach { BREACH.line } else { WARNING.line },
            &finding.text,
        );
        worst = worst.max(Some(is_breach));
    }
    let label = notes.fold(label, |label, note| label.line(FAINT_INK, &note));
    let (Colours { line, fill }, width) = match worst {
        Some(true) => (BREACH, 2),
        Some(false) => (WARNING, 2),
        None => (HEALTHY, 1),
    };
    writeln!(
        out,
        "  {id} [color=\"{line}\", fillcolor=\"{fill}\", penwidth={width}, label={label}];"
    )
}

fn launch_text(launch: &Launch) -> String {
    let threads = |size: &[u32; 3]| {
        count_text(
            size.iter().copied().map(u64::from).product(),
            "thread",
            "threads",
        )
    };
    match launch {
        Launch::Thread => "thread".to_owned(),
        Launch::Broadcasting { size, .. } => format!("broadcasting, {}", threads(size)),
        Launch::Coalescing { size, batch } => {
            format!("coalescing, {}, batches of {batch}", threads(size))
        }
    }
}

/// An HTML-like label: a bold title over lines of text.
struct Label {
    rows: String,
}

impl Label {
    fn titled(title: &str) -> Self {
        Self {
            rows: format!(
                "<tr><td><font point-size=\"14\" color=\"{INK}\"><b>{}</b></font></td></tr>",
                escaped(title)
            ),
        }
    }

    fn line(mut self, colour: &str, text: &str) -> Self {
        self.rows += &format!(
            "<tr><td><font color=\"{colour}\">{}</font></td></tr>",
            escaped(text)
        );
        self
    }
}

impl fmt::Display for Label {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            out,
            "<<table border=\"0\" cellspacing=\"0\" cellpadding=\"1\">{}</table>>",
            self.rows
        )
    }
}

/// Text for an HTML-like label, wrapped at spaces.
fn escaped(text: &str) -> String {
    // Graphviz refuses an element with nothing in it.
    if text.is_empty() {
        return " ".to_owned();
    }
    let (mut html, mut lines, mut letters) = (String::new(), 1, 0);
    for letter in text.chars() {
        if (letter == ' ' && letters >= LINE_LETTERS) || letters >= 4 * LINE_LETTERS {
            if lines == MOST_LINES {
                return html + "…";
            }
            html += "<br/>";
            (lines, letters) = (lines + 1, 0);
        }
        letters += 1;
        match letter {
            '&' => html += "&amp;",
            '<' => html += "&lt;",
            '>' => html += "&gt;",
            '"' => html += "&quot;",
            // Graphviz reads `\N` and `\G` as names, even here.
            '\\' => html += "\\\\",
            // XML cannot hold these, so they are spelt as Rust spells them.
            '\0'..='\u{1f}' | '\u{7f}'..='\u{9f}' | '\u{fffe}' | '\u{ffff}' => {
                html += &format!("\\{}", letter.escape_debug())
            }
            _ => html.push(letter),
        }
    }
    html
}
