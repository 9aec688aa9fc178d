//! Bins two columns of a CSV file into a heat map.

mod table;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Parser;
use examples::{Outcome, say};
use fanout::histogram::{Axis, Counts, HistogramOptions, HostSamples, Quantity, Scaling, Shading};
use fanout::{Format, Headless, Histogram2d, ImageDesc};

/// Bins two columns of a CSV file into a heat map.
#[derive(Parser)]
struct Arguments {
    /// A file with a header row, and commas, semicolons, tabs or bars between its fields
    file: PathBuf,
    /// The column of x values
    #[arg(long, value_name = "COLUMN")]
    x: String,
    /// The column of y values
    #[arg(long, value_name = "COLUMN")]
    y: String,
    /// The bins along x and y
    #[arg(long, required = true, num_args = 2, value_names = ["NX", "NY"], action = clap::ArgAction::Set)]
    bins: Vec<usize>,
    /// The ends of both axes, which belong to them [default: those of the data]
    #[arg(long, num_args = 4, value_names = ["X0", "X1", "Y0", "Y1"], allow_hyphen_values = true, action = clap::ArgAction::Set)]
    range: Option<Vec<f64>>,
    /// A column to add up in each cell; the picture then shows the sums
    #[arg(long, value_name = "COLUMN")]
    weight: Option<String>,
    /// Reads 1,5 as one and a half
    #[arg(long)]
    decimal_comma: bool,
    /// Writes NY lines of NX counts, the lowest y first
    #[arg(long, value_name = "OUT.csv")]
    counts: Option<PathBuf>,
    /// Writes a picture with one pixel a cell
    #[arg(long, value_name = "FILE.png")]
    out: Option<PathBuf>,
}

fn main() -> ExitCode {
    let arguments = Arguments::parse();
    examples::run(|| run(&arguments))
}

fn run(arguments: &Arguments) -> Outcome {
    let gpu = examples::gpu()?;
    let options = HistogramOptions {
        sums: arguments.weight.is_some(),
        ..HistogramOptions::default()
    };
    let mut histogram =
        Histogram2d::with_options(&gpu, [arguments.bins[0], arguments.bins[1]], &options)?;
    // A range that is given is checked before the long read.
    if let Some(ends) = &arguments.range {
        gpu.run(|recorder| histogram.clear(recorder, [ends[0]..=ends[1], ends[2]..=ends[3]]))?;
    }

    let names = Vec::from_iter(
        [&arguments.x, &arguments.y]
            .into_iter()
            .chain(&arguments.weight)
            .map(String::as_str),
    );
    let columns = table::read_columns(&arguments.file, &names, arguments.decimal_comma)?;
    let mut samples = HostSamples::columns([&columns[0], &columns[1]]);
    if let Some(weights) = columns.get(2) {
        samples = samples.weighted(weights);
    }
    if arguments.range.is_none() {
        histogram.clear_to_fit_host(&gpu, [Axis::automatic(), Axis::automatic()], samples)?;
    }
    histogram.accumulate_host(&gpu, samples)?;

    let counts = histogram.download(&gpu)?;
    if let Some(path) = &arguments.counts {
        write_counts(path, &counts)?;
    }
    if let Some(path) = &arguments.out {
        let quantity = if options.sums {
            Quantity::Sum
        } else {
            Quantity::Count
        };
        write_picture(path, &gpu, &mut histogram, quantity)?;
    }
    say!("device: {}", gpu.name());
    print_summary(&counts, columns[0].len());
    Ok(())
}

fn write_counts(path: &Path, counts: &Counts<2>) -> Outcome {
    let line = |row: &[u64]| Vec::from_iter(row.iter().map(u64::to_string)).join(",") + "\n";
    examples::write_file(
        path,
        String::from_iter(counts.cells().chunks(counts.bins()[0]).map(line)),
    )
}

fn write_picture(
    path: &Path,
    gpu: &Headless,
    histogram: &mut Histogram2d,
    quantity: Quantity,
) -> Outcome {
    let [width, height] = histogram.bins().map(|bins| bins as u32);
    let picture = gpu.image(&ImageDesc::new_2d(Format::R8G8B8A8_SRGB, width, height))?;
    let shading = Shading {
        quantity,
        scaling: Scaling::Equalized,
        ..Shading::default()
    };
    gpu.run(|recorder| histogram.shade(recorder, &shading, &picture))?;
    examples::write_png(
        path,
        width,
        height,
        &gpu.download_image::<[u8; 4]>(&picture)?,
    )
}

fn print_summary(counts: &Counts<2>, rows: usize) {
    let [[x0, x1], [y0, y1]] = counts.ranges();
    say!("range: x from {x0:?} to {x1:?}, y from {y0:?} to {y1:?}");
    say!(
        "{rows} rows: {} binned, {} outside, {} NaN",
        counts.binned(),
        counts.outside(),
        counts.nan()
    );
    if let Some(sums) = counts.sums() {
        let (total, left_out) = (sums.iter().sum::<f64>(), counts.non_finite_weights());
        say!("weight: {total:?} binned; {left_out} rows left out for a weight that is not finite");
    }
}
