//! Prints the ids that each thread sees in a dispatch of 3 × 2 groups of 2 × 2 threads.

use std::process::ExitCode;

use examples::say;
use fanout::Kernels;

const GROUPS: [u32; 3] = [3, 2, 1];

const ID_NAMES: [&str; 8] = [
    "cell index",
    "gl_WorkGroupID.x",
    "gl_WorkGroupID.y",
    "gl_LocalInvocationID.x",
    "gl_LocalInvocationID.y",
    "gl_GlobalInvocationID.x",
    "gl_GlobalInvocationID.y",
    "gl_LocalInvocationIndex",
];

fn main() -> ExitCode {
    examples::run(|| {
        let gpu = examples::gpu()?;
        let mut kernels = Kernels::new(&gpu, &fanout::include_shader!("thread_ids.comp")?)?;
        let record_ids = kernels.find("RecordIds")?;
        let [width, height] =
            [0, 1].map(|axis| (GROUPS[axis] * record_ids.workgroup_size()[axis]) as usize);

        let cells = gpu.buffer::<[u32; ID_NAMES.len()]>(width * height)?;
        kernels.set("cells", &cells)?;
        gpu.run(|recorder| kernels.dispatch(&record_ids).groups(recorder, GROUPS))?;

        let cells = gpu.download(&cells)?;
        for (id, name) in ID_NAMES.iter().enumerate() {
            say!("{name}");
            for row in cells.chunks(width) {
                let numbers: String = row.iter().map(|cell| format!("{:3}", cell[id])).collect();
                say!("{numbers}");
            }
            say!("");
        }
        Ok(())
    })
}
