//! An X-ray picture of a mesh: a work graph cuts its triangles into points, a histogram adds up the
//! surface in each pixel, and a kernel shades the sums.

mod frame;
mod mesh;
mod nautilus;
mod obj;
mod plan;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Parser, value_parser};
use examples::views::Views;
use examples::{Outcome, say};
use glam::UVec2;

use plan::{LONGEST_SIDE, Plan};

fanout::include_structs!("xray.comp");

/// Makes an X-ray picture of a mesh.
#[derive(Parser)]
struct Arguments {
    /// A Wavefront OBJ file. Without one, the picture is of a nautilus shell.
    #[arg(value_name = "MESH.obj")]
    mesh: Option<PathBuf>,
    /// Where to write the picture.
    #[arg(long, value_name = "FILE.png", default_value = "xray.png")]
    out: PathBuf,
    /// The picture's width in pixels.
    #[arg(long, default_value_t = 1024, value_parser = value_parser!(u32).range(16..=LONGEST_SIDE.into()))]
    width: u32,
    /// The picture's height in pixels.
    #[arg(long, default_value_t = 768, value_parser = value_parser!(u32).range(16..=LONGEST_SIDE.into()))]
    height: u32,
    #[command(flatten)]
    views: Views,
}

fn main() -> ExitCode {
    examples::run(|| xray(&Arguments::parse()))
}

fn xray(arguments: &Arguments) -> Outcome {
    let size = UVec2::new(arguments.width, arguments.height);
    let mesh = match &arguments.mesh {
        Some(path) => obj::read(path)?,
        None => nautilus::mesh(size.min_element()),
    };
    let plan = Plan::new(mesh, size)?;
    let gpu = examples::gpu()?;
    say!("device: {}", gpu.name());
    say!(
        "triangles: {}, batches: {}",
        plan.triangles.len(),
        plan.batches.len()
    );
    if plan.cells != size {
        say!(
            "grid: {} x {}, coarser than the picture because so many layers overlap",
            plan.cells.x,
            plan.cells.y
        );
    }

    let rendering = frame::render(&gpu, &plan, size, arguments.views.timing())?;
    say!("frame: {:.1?}", rendering.time);
    say!(
        "surface in the picture: {:.2}%",
        100.0 * rendering.area / plan.area
    );
    say!("{}", rendering.report);
    examples::write_png(&arguments.out, size.x, size.y, &rendering.pixels)?;
    say!("wrote {}", arguments.out.display());
    arguments.views.write(&rendering.graph, &rendering.report)
}
