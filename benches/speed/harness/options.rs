//! The command line.

use std::path::PathBuf;

use super::Outcome;

pub const USAGE: &str = "\
usage: speed [OPTION]... [FILTER]...

Runs each workload whose `group/name` contains a FILTER, or all of them.

  --only TEXT     run only the contenders whose name contains TEXT
  --queue NAME    compute or graphics (default: both, where they differ)
  --small         the sizes for CPU devices
  --full          the sizes for GPUs
  --json FILE     also write the results there
  --merge FILE    add the rows that a CUDA peer printed; may be repeated

FANOUT_DEVICE chooses the device, by name or index.";

#[derive(Default)]
pub struct Options {
    pub help: bool,
    pub filters: Vec<String>,
    pub only: String,
    pub queue: Option<String>,
    pub small: Option<bool>,
    pub json: Option<PathBuf>,
    pub merge: Vec<PathBuf>,
}

impl Options {
    pub fn parse() -> Outcome<Self> {
        let mut options = Self::default();
        let mut arguments = std::env::args().skip(1);
        while let Some(argument) = arguments.next() {
            let mut value = || {
                let value = arguments.next().filter(|value| !value.starts_with("--"));
                value.ok_or(format!("{argument} needs a value"))
            };
            match argument.as_str() {
                "--help" | "-h" => options.help = true,
                "--only" => options.only = value()?,
                "--queue" => options.queue = Some(value()?),
                "--small" => options.small = Some(true),
                "--full" => options.small = Some(false),
                "--json" => options.json = Some(value()?.into()),
                "--merge" => options.merge.push(value()?.into()),
                // `cargo bench` adds this.
                "--bench" => {}
                unknown if unknown.starts_with('-') => {
                    return Err(format!("unknown option {unknown}\n\n{USAGE}").into());
                }
                _ => options.filters.push(argument),
            }
        }
        Ok(options)
    }

    pub fn selects(&self, group: &str, workload: &str) -> bool {
        let path = format!("{group}/{workload}");
        self.filters.is_empty() || self.filters.iter().any(|filter| path.contains(filter))
    }
}
