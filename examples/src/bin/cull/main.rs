//! Hierarchical frustum culling that writes an indirect draw list.
//!
//! A renderer would pass `draws.items()` and `draws.counter()` to `vkCmdDrawIndexedIndirectCount`.
//! This program reads them back instead.

mod scene;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Parser, value_parser};
use examples::text::{finite, positive};
use examples::views::{Views, require_whole};
use examples::{Outcome, say};
use fanout::AppendBuffer;
use fanout::graph::{Graph, GraphOptions, Input};
use glam::{Quat, Vec3};

use scene::Scene;

fanout::include_structs!("cull.comp");

const NEAR: f32 = 0.1;
/// The indices of the mesh that every object is drawn with: a cube's.
const INDEX_COUNT: u32 = 36;

/// Finds the objects that a camera at the origin can see.
#[derive(Parser)]
#[command(allow_negative_numbers = true)]
struct Arguments {
    /// Bounding spheres: `x y z radius` on each line, with `#` comments. Without it, a forest.
    #[arg(value_name = "SCENE.txt")]
    scene: Option<PathBuf>,
    /// The degrees that the camera is turned to the left, from looking along -z.
    #[arg(long, default_value_t = 30.0, value_parser = finite)]
    yaw: f32,
    /// The degrees that it sees, both across and up.
    #[arg(long, default_value_t = 60, value_parser = value_parser!(u8).range(1..180))]
    field_of_view: u8,
    /// How far it sees.
    #[arg(long, default_value_t = 800.0, value_parser = positive)]
    far: f32,
    /// Write the draws, one a line, with the fields of VkDrawIndexedIndirectCommand.
    #[arg(long, value_name = "FILE.txt")]
    out: Option<PathBuf>,
    #[command(flatten)]
    views: Views,
}

fn main() -> ExitCode {
    examples::run(|| cull(&Arguments::parse()))
}

fn cull(arguments: &Arguments) -> Outcome {
    let scene = arguments
        .scene
        .as_deref()
        .map_or_else(|| Ok(Scene::forest()), Scene::read)?;
    let gpu = examples::gpu()?;
    let draws = AppendBuffer::<Draw>::new(&gpu, scene.objects.len())?;
    let options = GraphOptions {
        timing: arguments.views.timing(),
        ..Default::default()
    };
    let mut graph = Graph::with_options(&gpu, &fanout::include_shader!("cull.comp")?, options)?;
    graph.set("boxes", &gpu.buffer_from(&scene.boxes)?)?;
    graph.set("objects", &gpu.buffer_from(&scene.objects)?)?;
    graph.set("draws", &draws)?;
    graph.set("planes", frustum(arguments))?;
    graph.set("index_count", INDEX_COUNT)?;

    let report = graph.run(&gpu, &[Input::records("Visit", &[0u32])])?;
    require_whole(&report)?;
    let mut list = gpu.run(|recorder| draws.read(recorder))?.get()?.items;
    say!("device: {}\n{report}", gpu.name());
    say!("drawing {} of {} objects", list.len(), scene.objects.len());

    if let Some(path) = &arguments.out {
        list.sort_unstable_by_key(|draw| draw.first_instance);
        let lines = list.iter().map(|Draw { index_count, instance_count, first_index, vertex_offset, first_instance }| {
            format!("{index_count} {instance_count} {first_index} {vertex_offset} {first_instance}\n")
        });
        examples::write_file(path, lines.collect::<String>())?;
    }
    arguments.views.write(&graph, &report)
}

/// The six planes, each as a unit normal that points inwards and an offset.
fn frustum(arguments: &Arguments) -> [[f32; 4]; 6] {
    let (sine, cosine) = (f32::from(arguments.field_of_view) / 2.0)
        .to_radians()
        .sin_cos();
    let planes = [
        (Vec3::new(cosine, 0.0, -sine), 0.0),
        (Vec3::new(-cosine, 0.0, -sine), 0.0),
        (Vec3::new(0.0, cosine, -sine), 0.0),
        (Vec3::new(0.0, -cosine, -sine), 0.0),
        (Vec3::NEG_Z, -NEAR),
        (Vec3::Z, arguments.far),
    ];
    let turn = Quat::from_rotation_y(arguments.yaw.to_radians());
    planes.map(|(normal, offset)| (turn * normal).extend(offset).into())
}
