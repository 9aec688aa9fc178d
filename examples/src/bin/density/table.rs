//! Reads columns of numbers from a CSV file.

use std::fs::File;
use std::io::{IsTerminal, Read};
use std::path::Path;
use std::time::{Duration, Instant};

use csv::{ReaderBuilder, StringRecord};
use encoding_rs_io::DecodeReaderBytesBuilder;
use examples::Outcome;

const DELIMITERS: [u8; 4] = *b",;\t|";
/// The header must begin within this many bytes.
const HEAD_BYTES: u64 = 1 << 16;
/// The most characters of a wrong value, or of a header, that a message repeats.
const LONGEST_QUOTE: usize = 120;

/// The values of the named columns. The header is the first row that has all the names, whatever
/// their case; it also shows the delimiter. Empty rows are skipped.
pub fn read_columns(path: &Path, names: &[&str], decimal_comma: bool) -> Outcome<Vec<Vec<f32>>> {
    let unreadable =
        |error: &dyn std::fmt::Display| format!("cannot read {}: {error}", path.display());
    let file = File::open(path).map_err(|error| unreadable(&error))?;
    let mut text = DecodeReaderBytesBuilder::new()
        .encoding(Some(encoding_rs::UTF_8))
        .bom_override(true)
        .build(Progress::new(file));
    let mut head = Vec::new();
    (&mut text)
        .take(HEAD_BYTES)
        .read_to_end(&mut head)
        .map_err(|error| unreadable(&error))?;
    let header =
        Header::find(&head, names).map_err(|fault| format!("{}: {fault}", path.display()))?;

    let mut reader = csv_reader(LineEnds::new(head.chain(text)), header.delimiter);
    let mut columns = vec![Vec::new(); names.len()];
    let mut row = StringRecord::new();
    let mut line_of_totals = None;
    while reader
        .read_record(&mut row)
        .map_err(|error| unreadable(&error))?
    {
        let is_data = row
            .position()
            .is_some_and(|position| position.record() > header.record);
        if !is_data || width_of(&row) == 0 {
            continue;
        }
        // The reader stands past the row's line end, unless an open quote has swallowed it.
        let is_open = reader.get_ref().has_ended;
        let line = reader.position().line()
            - row.as_slice().matches('\n').count() as u64
            - u64::from(!is_open);
        let at_line = |fault: String| format!("{}:{line}: {fault}", path.display());
        if is_open {
            return Err(at_line("a quote is opened and never closed".to_owned()).into());
        }
        line_of_totals = row.iter().any(is_label_of_totals).then_some(line);
        header.check_width(&row).map_err(at_line)?;
        for ((column, &index), name) in columns.iter_mut().zip(&header.indices).zip(names) {
            let value = parse_number(row[index].trim(), decimal_comma);
            column.push(value.map_err(|fault| at_line(format!("the column {name:?} {fault}")))?);
        }
    }
    if let Some(line) = line_of_totals {
        return Err(format!(
            "{}:{line}: the last row seems to hold totals, not a sample; remove or rename it",
            path.display()
        )
        .into());
    }
    Ok(columns)
}

fn is_label_of_totals(field: &str) -> bool {
    let label = field.trim().trim_end_matches(':');
    ["total", "totals", "grand total", "sum"]
        .iter()
        .any(|word| label.eq_ignore_ascii_case(word))
}

fn csv_reader<R: Read>(text: R, delimiter: u8) -> csv::Reader<R> {
    ReaderBuilder::new()
        .delimiter(delimiter)
        .has_headers(false)
        .flexible(true)
        .from_reader(text)
}

struct Header {
    delimiter: u8,
    record: u64,
    /// The fields up to the last that has a name.
    width: usize,
    indices: Vec<usize>,
}

impl Header {
    fn find(head: &[u8], names: &[&str]) -> Result<Self, String> {
        // The row that has the most of the names, or else the first of the widest.
        let mut best = None;
        for delimiter in DELIMITERS {
            for (record, row) in (0..).zip(
                csv_reader(head, delimiter)
                    .into_records()
                    .map_while(Result::ok),
            ) {
                let found = names
                    .iter()
                    .filter(|name| !positions(&row, name).is_empty())
                    .count();
                let rank = (found, width_of(&row), std::cmp::Reverse(record));
                if best
                    .as_ref()
                    .is_none_or(|(best_rank, _, _)| rank > *best_rank)
                {
                    best = Some((rank, delimiter, row));
                }
                if found == names.len() {
                    break;
                }
            }
        }
        let ((_, width, record), delimiter, row) = best.ok_or("the file is empty")?;
        let index_of = |name: &&str| match positions(&row, name)[..] {
            [index] => Ok(index),
            [] => Err(format!(
                "no column is named {name:?}; the header seems to be {}",
                quote(&Vec::from_iter(&row).join(", "))
            )),
            _ => Err(format!("several columns are named {name:?}")),
        };
        let indices = names.iter().map(index_of).collect::<Result<_, _>>()?;
        Ok(Self {
            delimiter,
            record: record.0,
            width,
            indices,
        })
    }

    /// A stray delimiter or quote would move values into other columns.
    fn check_width(&self, row: &StringRecord) -> Result<(), String> {
        if row.len() >= self.width && width_of(row) <= self.width {
            return Ok(());
        }
        Err(format!(
            "the header has {} fields, but this row has {}",
            self.width,
            row.len()
        ))
    }
}

fn width_of(row: &StringRecord) -> usize {
    row.len()
        - row
            .iter()
            .rev()
            .take_while(|field| field.trim().is_empty())
            .count()
}

/// The fields that are `name`, or if there are none, those that differ only in case.
fn positions(row: &StringRecord, name: &str) -> Vec<usize> {
    let matching = |is_match: &dyn Fn(&str) -> bool| {
        Vec::from_iter((0..row.len()).filter(|&index| is_match(row[index].trim())))
    };
    let exact = matching(&|field| field == name);
    if exact.is_empty() {
        matching(&|field| field.to_lowercase() == name.to_lowercase())
    } else {
        exact
    }
}

fn quote(text: &str) -> String {
    format!("{:?}", String::from_iter(text.chars().take(LONGEST_QUOTE)))
}

fn parse_number(field: &str, decimal_comma: bool) -> Result<f32, String> {
    let fault = |cause: &str| format!("holds {}, {cause}", quote(field));
    let parsed = match (decimal_comma, field.parse::<f32>()) {
        (true, _) if field.contains('.') => {
            return Err(fault("but --decimal-comma allows no point"));
        }
        (_, Ok(value)) => Ok(value),
        (true, Err(_)) => field.replace('−', "-").replace(',', ".").parse(),
        (false, Err(_)) => field.replace('−', "-").parse(),
    };
    match parsed {
        Ok(value) if value.is_infinite() && field.contains(char::is_numeric) => {
            Err(fault("which is too large for an f32"))
        }
        Ok(value) => Ok(value),
        Err(_) if field.is_empty() => Err("is empty; write NaN for a missing value".to_owned()),
        Err(_) if field.contains(',') && !decimal_comma => Err(fault(
            "which is not a number; remove thousands separators, or pass --decimal-comma",
        )),
        Err(_) => Err(fault("which is not a number")),
    }
}

/// Ends every line with one `\n`, the last too, so that the CSV reader's line numbers are an editor's.
struct LineEnds<R> {
    text: R,
    previous: u8,
    has_ended: bool,
}

impl<R> LineEnds<R> {
    fn new(text: R) -> Self {
        Self {
            text,
            previous: b'\n',
            has_ended: false,
        }
    }
}

impl<R: Read> Read for LineEnds<R> {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        loop {
            let mut length = self.text.read(buffer)?;
            if length == 0 {
                if buffer.is_empty() || matches!(self.previous, b'\r' | b'\n') {
                    self.has_ended = !buffer.is_empty();
                    return Ok(0);
                }
                (buffer[0], length) = (b'\n', 1);
            }
            let mut kept = 0;
            for index in 0..length {
                let byte = buffer[index];
                if (std::mem::replace(&mut self.previous, byte), byte) != (b'\r', b'\n') {
                    buffer[kept] = if byte == b'\r' { b'\n' } else { byte };
                    kept += 1;
                }
            }
            if kept > 0 {
                return Ok(kept);
            }
        }
    }
}

/// Says how far a read has come, once it has taken a while.
struct Progress {
    file: File,
    /// 0 for a pipe.
    total_bytes: u64,
    read_bytes: u64,
    last_shown: Instant,
    has_open_line: bool,
}

impl Progress {
    const PAUSE: Duration = Duration::from_secs(2);

    fn new(file: File) -> Self {
        let total_bytes = file.metadata().map_or(0, |metadata| metadata.len());
        Self {
            file,
            total_bytes,
            read_bytes: 0,
            last_shown: Instant::now(),
            has_open_line: false,
        }
    }
}

impl Read for Progress {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        let length = self.file.read(buffer)?;
        self.read_bytes += length as u64;
        if self.last_shown.elapsed() >= Self::PAUSE {
            self.last_shown = Instant::now();
            self.has_open_line = std::io::stderr().is_terminal();
            let share = (100 * self.read_bytes)
                .checked_div(self.total_bytes)
                .map(|percent| format!(" ({percent}%)"));
            let end = if self.has_open_line { '\r' } else { '\n' };
            eprint!(
                "read {} MB{}{end}",
                self.read_bytes / 1_000_000,
                share.unwrap_or_default()
            );
        }
        Ok(length)
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if self.has_open_line {
            eprintln!();
        }
    }
}
