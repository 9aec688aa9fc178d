//! Reads a graph's pragmas, each on its own.

use std::ops::Range;

use super::limits::{
    MOST_BATCH, MOST_GROUPS, MOST_MEMBERS, MOST_NODES, MOST_OUTPUT_RECORDS, MOST_RECURSION, within,
};
use crate::compile::Result;
use crate::compile::cursor::Cursor;
use crate::compile::error::Location;
use crate::compile::pragma::Pragma;
use crate::shader::graph::Gauge;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Mode {
    Thread,
    Broadcasting,
    Coalescing,
}

impl Mode {
    const ALL: [Self; 3] = [Self::Thread, Self::Broadcasting, Self::Coalescing];

    pub fn word(self) -> &'static str {
        match self {
            Self::Thread => "thread",
            Self::Broadcasting => "broadcasting",
            Self::Coalescing => "coalescing",
        }
    }

    /// The options that only some modes have: those that this one has, and how many of them, counted
    /// from the first, it must be given.
    fn options(self) -> (&'static [&'static str], usize) {
        match self {
            Self::Thread => (&[], 0),
            Self::Broadcasting => (&["size", "grid", "max_grid", "record", "writable"], 2),
            Self::Coalescing => (&["size", "batch", "record"], 2),
        }
    }
}

const COMMON_OPTIONS: &[&str] = &[
    "entry",
    "recursion",
    "warn",
    "constants",
    "shares",
    "array",
    "members",
];

pub(super) struct NodePragma<'a> {
    pub name: &'a str,
    pub location: &'a Location,
    pub mode: Mode,
    pub is_entry: bool,
    pub recursion: Option<u32>,
    pub warn: u32,
    pub constants: Option<&'a str>,
    pub shares: Option<&'a str>,
    /// The array's name and length.
    pub array: Option<(&'a str, u32)>,
    pub members: Vec<Range<u32>>,
    pub size: [u32; 3],
    /// The grid, or its maximum if there is a `grid_field`.
    pub grid: [u32; 3],
    pub grid_field: Option<&'a str>,
    pub writable: bool,
    pub batch: u32,
    pub record: Option<&'a str>,
}

pub(super) struct OutputPragma<'a> {
    pub location: &'a Location,
    pub from: &'a str,
    pub targets: Vec<&'a str>,
    pub most: u32,
    pub ordered: bool,
}

#[derive(Default)]
pub(super) struct Pragmas<'a> {
    pub nodes: Vec<NodePragma<'a>>,
    pub outputs: Vec<OutputPragma<'a>>,
    pub gauges: Vec<Gauge>,
}

impl<'a> Pragmas<'a> {
    pub fn parse(pragmas: &'a [Pragma]) -> Result<Self> {
        let mut all = Self::default();
        for pragma in pragmas {
            let cursor = &mut pragma.cursor();
            if !pragma.defines.is_empty() {
                return Err(cursor.error("only a kernel takes `define(...)`"));
            }
            match pragma.keyword {
                "node" => all.nodes.push(NodePragma::parse(cursor, &pragma.location)?),
                "output" => all
                    .outputs
                    .push(OutputPragma::parse(cursor, &pragma.location)?),
                "gauge" => all.add_gauge(cursor)?,
                _ => return Err(cursor.error(
                    "a file holds either kernels or a graph: move this kernel to a file of its own",
                )),
            }
            if !cursor.is_at_end() {
                return Err(cursor.expected("the end of the pragma"));
            }
            within(
                &pragma.location,
                "the number of nodes",
                all.nodes.len() as u64,
                MOST_NODES,
            )?;
        }
        Ok(all)
    }

    fn add_gauge(&mut self, cursor: &mut Cursor<'a>) -> Result<()> {
        let name = cursor.word("the gauge's name")?;
        if self.gauges.iter().any(|gauge| gauge.name == name) {
            return Err(cursor.error(format!("gauge `{name}` is declared twice")));
        }
        cursor.expect("capacity")?;
        let capacity = cursor.parenthesized(Cursor::integer)?;
        let warn_percent = cursor
            .eat("warn")
            .then(|| cursor.parenthesized(Cursor::integer))
            .transpose()?;
        if let Some(percent) = warn_percent.filter(|percent| !(1..=100).contains(percent)) {
            return Err(cursor.error(format!(
                "a gauge warns at 1 to 100 percent, not at {percent}"
            )));
        }
        self.gauges.push(Gauge {
            name: name.to_owned(),
            capacity,
            warn_percent,
        });
        Ok(())
    }
}

impl<'a> NodePragma<'a> {
    /// The name that records are sent to.
    pub fn port(&self) -> &'a str {
        self.array.map_or(self.name, |(name, _)| name)
    }

    fn parse(cursor: &mut Cursor<'a>, location: &'a Location) -> Result<Self> {
        let name = cursor.word("the node's name")?;
        let array = (cursor.peek() == Some("["))
            .then(|| array_length(cursor))
            .transpose()?;
        let mode = Mode::ALL.into_iter().find(|mode| cursor.eat(mode.word()));
        let mode =
            mode.ok_or_else(|| cursor.expected("`thread`, `broadcasting` or `coalescing`"))?;
        let mut node = Self {
            name,
            location,
            mode,
            is_entry: false,
            recursion: None,
            warn: 0,
            constants: None,
            shares: None,
            array: array.map(|length| (name, length)),
            members: Vec::new(),
            size: [1; 3],
            grid: [1; 3],
            grid_field: None,
            writable: false,
            batch: 1,
            record: None,
        };

        let (own_options, required) = mode.options();
        let mut given = Vec::from_iter(array.map(|_| "array"));
        while !cursor.is_at_end() {
            let options = own_options.iter().chain(COMMON_OPTIONS);
            let Some(&option) = options.clone().find(|option| cursor.eat(option)) else {
                let options: Vec<_> = options.copied().collect();
                return Err(cursor.expected(&format!(
                    "an option of a {} node ({})",
                    mode.word(),
                    options.join(", ")
                )));
            };
            if given.contains(&option) {
                return Err(cursor.error(format!("`{option}` is given twice")));
            }
            given.push(option);
            node.read_option(option, cursor)?;
        }
        if let Some(missing) = own_options[..required]
            .iter()
            .find(|option| !given.contains(option))
        {
            return Err(cursor.error(format!(
                "{} node `{name}` needs `{missing}(...)`",
                mode.word()
            )));
        }
        if node.grid_field.is_some() != given.contains(&"max_grid") {
            return Err(cursor.error(format!(
                "node `{name}` needs either a fixed `grid(x, y, z)`, or `grid(field)` with `max_grid(x, y, z)`"
            )));
        }
        node.check_limits()?;
        node.settle_members()?;
        Ok(node)
    }

    fn read_option(&mut self, option: &str, cursor: &mut Cursor<'a>) -> Result<()> {
        let word = |cursor: &mut Cursor<'a>, what| cursor.parenthesized(|cursor| cursor.word(what));
        match option {
            "entry" => self.is_entry = true,
            "writable" => self.writable = true,
            "recursion" => self.recursion = Some(cursor.parenthesized(Cursor::integer)?),
            "warn" => self.warn = cursor.parenthesized(Cursor::integer)?,
            "batch" => self.batch = cursor.parenthesized(Cursor::integer)?,
            "constants" => self.constants = Some(word(cursor, "a type's name")?),
            "record" => self.record = Some(word(cursor, "a type's name")?),
            "shares" => self.shares = Some(word(cursor, "a node's name")?),
            "size" => self.size = cursor.extent()?,
            "members" => self.members = cursor.parenthesized(member_ranges)?,
            "array" => {
                let array = cursor.parenthesized(|cursor| {
                    Ok((cursor.word("the array's name")?, array_length(cursor)?))
                });
                self.array = Some(array?);
            }
            "grid" if word(&mut cursor.clone(), "").is_ok() => {
                self.grid_field = Some(word(cursor, "")?)
            }
            _ => self.grid = cursor.extent()?,
        }
        Ok(())
    }

    fn check_limits(&self) -> Result<()> {
        let volume = |extent: [u32; 3]| {
            extent
                .into_iter()
                .map(u64::from)
                .fold(1, u64::saturating_mul)
        };
        if self.batch == 0 {
            return Err(self.location.error("a batch holds at least 1 record"));
        }
        within(self.location, "the batch", self.batch.into(), MOST_BATCH)?;
        within(
            self.location,
            "the recursion",
            self.recursion.unwrap_or(0).into(),
            MOST_RECURSION,
        )?;
        within(
            self.location,
            "the number of invocations in a group",
            volume(self.size),
            u16::MAX.into(),
        )?;
        within(
            self.location,
            "the number of groups in the grid",
            volume(self.grid),
            MOST_GROUPS,
        )
    }

    fn settle_members(&mut self) -> Result<()> {
        let length = self.array.map_or(1, |(_, length)| length);
        within(
            self.location,
            "the array's length",
            length.into(),
            MOST_MEMBERS,
        )?;
        if self.members.is_empty() {
            self.members.push(0..length);
        } else if self.array.is_none() {
            return Err(self
                .location
                .error("`members(...)` needs `array(Name[length])`"));
        }
        self.members.sort_by_key(|range| range.start);
        match self.members.iter().find(|range| range.end > length) {
            Some(range) => Err(self.location.error(format!(
                "member {} is outside `{}[{length}]`",
                range.end - 1,
                self.port()
            ))),
            None => Ok(()),
        }
    }
}

fn array_length(cursor: &mut Cursor<'_>) -> Result<u32> {
    cursor.expect("[")?;
    let length = cursor.integer()?;
    cursor.expect("]")?;
    if length == 0 {
        return Err(cursor.error("an array has at least 1 member"));
    }
    Ok(length)
}

/// Reads `1, 3, 10 to 19`.
fn member_ranges(cursor: &mut Cursor<'_>) -> Result<Vec<Range<u32>>> {
    let mut ranges = Vec::new();
    while ranges.is_empty() || cursor.eat(",") {
        let first = cursor.integer()?;
        let last = if cursor.eat("to") {
            cursor.integer()?
        } else {
            first
        };
        if last < first {
            return Err(cursor.error(format!("`{first} to {last}` has no members")));
        }
        ranges.push(first..last.saturating_add(1));
    }
    Ok(ranges)
}

impl<'a> OutputPragma<'a> {
    fn parse(cursor: &mut Cursor<'a>, location: &'a Location) -> Result<Self> {
        let from = cursor.word("the sending node's name")?;
        cursor.expect("->")?;
        let mut targets = Vec::new();
        while targets.is_empty() || cursor.eat(",") {
            targets.push(cursor.word("the target's name")?);
        }
        let ordered = cursor.eat("ordered");
        if !cursor.eat("max") {
            return Err(cursor.expected("`max(n)`, the most records that one launch sends"));
        }
        let most = cursor.parenthesized(Cursor::integer)?;
        if most == 0 {
            return Err(cursor.error("an output's maximum is at least 1"));
        }
        within(
            location,
            "the output's maximum",
            most.into(),
            MOST_OUTPUT_RECORDS,
        )?;
        Ok(Self {
            location,
            from,
            targets,
            most,
            ordered: ordered || cursor.eat("ordered"),
        })
    }
}
