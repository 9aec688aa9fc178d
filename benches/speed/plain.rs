//! What every plain Vulkan peer needs, in raw ash: pipelines, one descriptor set, and commands.
//!
//! Only the device, the buffers and the GLSL compiler come from `fanout`.

use ash::vk;
use fanout::gpu::{Buffer, Headless, Recorder};
use fanout::shader::Shader;

type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;

const PUSH_CONSTANT_BYTES: u32 = 128;

/// Compute pipelines that share storage buffers at bindings 0, 1, 2, … of set 0.
pub struct Plain {
    device: ash::Device,
    buffers: Vec<Buffer<u8>>,
    set_layout: vk::DescriptorSetLayout,
    layout: vk::PipelineLayout,
    pool: vk::DescriptorPool,
    set: vk::DescriptorSet,
    pipelines: Vec<vk::Pipeline>,
}

impl Plain {
    pub fn new(gpu: &Headless, buffers: &[Buffer<u8>]) -> Outcome<Self> {
        let mut plain = Self {
            device: gpu.raw_device().clone(),
            buffers: buffers.to_vec(),
            set_layout: vk::DescriptorSetLayout::null(),
            layout: vk::PipelineLayout::null(),
            pool: vk::DescriptorPool::null(),
            set: vk::DescriptorSet::null(),
            pipelines: Vec::new(),
        };
        plain.create_layouts()?;
        plain.create_set()?;
        Ok(plain)
    }

    fn create_layouts(&mut self) -> Outcome {
        let bindings = Vec::from_iter((0..self.buffers.len() as u32).map(|binding| {
            vk::DescriptorSetLayoutBinding::default()
                .binding(binding)
                .descriptor_type(vk::DescriptorType::STORAGE_BUFFER)
                .descriptor_count(1)
                .stage_flags(vk::ShaderStageFlags::COMPUTE)
        }));
        let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
        // SAFETY: the device is alive, and the bindings are distinct.
        self.set_layout = unsafe { self.device.create_descriptor_set_layout(&info, None)? };

        let set_layouts = [self.set_layout];
        let ranges = [vk::PushConstantRange::default()
            .stage_flags(vk::ShaderStageFlags::COMPUTE)
            .size(PUSH_CONSTANT_BYTES)];
        let info = vk::PipelineLayoutCreateInfo::default()
            .set_layouts(&set_layouts)
            .push_constant_ranges(&ranges);
        // SAFETY: the set layout is this device's, and every device has this many push constants.
        self.layout = unsafe { self.device.create_pipeline_layout(&info, None)? };
        Ok(())
    }

    fn create_set(&mut self) -> Outcome {
        let sizes = [vk::DescriptorPoolSize::default()
            .ty(vk::DescriptorType::STORAGE_BUFFER)
            .descriptor_count(self.buffers.len() as u32)];
        let info = vk::DescriptorPoolCreateInfo::default()
            .max_sets(1)
            .pool_sizes(&sizes);
        // SAFETY: the device is alive.
        self.pool = unsafe { self.device.create_descriptor_pool(&info, None)? };

        let set_layouts = [self.set_layout];
        let info = vk::DescriptorSetAllocateInfo::default()
            .descriptor_pool(self.pool)
            .set_layouts(&set_layouts);
        // SAFETY: the pool was made for exactly this set.
        self.set = unsafe { self.device.allocate_descriptor_sets(&info)?[0] };

        for (binding, buffer) in (0..).zip(&self.buffers) {
            let range = [vk::DescriptorBufferInfo::default()
                .buffer(buffer.raw())
                .offset(buffer.byte_offset())
                .range(buffer.byte_len())];
            let write = vk::WriteDescriptorSet::default()
                .dst_set(self.set)
                .dst_binding(binding)
                .descriptor_type(vk::DescriptorType::STORAGE_BUFFER)
                .buffer_info(&range);
            // SAFETY: the set is not in use yet, and `self` keeps the buffer alive.
            unsafe { self.device.update_descriptor_sets(&[write], &[]) };
        }
        Ok(())
    }

    /// The layouts of the set and of every pipeline, for a peer that makes its own sets.
    pub fn layouts(&self) -> (vk::DescriptorSetLayout, vk::PipelineLayout) {
        (self.set_layout, self.layout)
    }

    /// A pipeline of the shader's kernel, with `constants` as specialization constants 0, 1, 2, …
    pub fn pipeline(
        &mut self,
        shader: &Shader,
        kernel: &str,
        constants: &[u32],
    ) -> Outcome<vk::Pipeline> {
        let entry = shader
            .entry(kernel)
            .ok_or(format!("no kernel named {kernel}"))?;
        let entry_point = std::ffi::CString::new(entry.entry_point())?;
        let map = Vec::from_iter((0..constants.len() as u32).map(|id| {
            vk::SpecializationMapEntry::default()
                .constant_id(id)
                .offset(4 * id)
                .size(4)
        }));
        let specialization = vk::SpecializationInfo::default()
            .map_entries(&map)
            .data(bytemuck::cast_slice(constants));
        let code = vk::ShaderModuleCreateInfo::default().code(entry.spirv());
        // SAFETY: the SPIR-V came from the compiler, and a peer's bindings match its buffers.
        // The module is not needed once the pipeline exists.
        let created = unsafe {
            let module = self.device.create_shader_module(&code, None)?;
            let stage = vk::PipelineShaderStageCreateInfo::default()
                .stage(vk::ShaderStageFlags::COMPUTE)
                .module(module)
                .name(&entry_point)
                .specialization_info(&specialization);
            let info = vk::ComputePipelineCreateInfo::default()
                .stage(stage)
                .layout(self.layout);
            let created =
                self.device
                    .create_compute_pipelines(vk::PipelineCache::null(), &[info], None);
            self.device.destroy_shader_module(module, None);
            created
        };
        let pipeline = created.map_err(|(_, error)| error)?[0];
        self.pipelines.push(pipeline);
        Ok(pipeline)
    }

    /// Binds the set, and lets `commands` write straight into the recorder's command buffer.
    pub fn record(&self, rec: &mut Recorder, commands: impl FnOnce(&mut Commands<'_>)) -> Outcome {
        let buffers = Vec::from_iter(&self.buffers);
        // SAFETY: the commands reach only these buffers, and the harness waits for each frame
        // before it drops a peer.
        unsafe {
            rec.raw(&buffers, |device, buffer| {
                let point = vk::PipelineBindPoint::COMPUTE;
                device.cmd_bind_descriptor_sets(buffer, point, self.layout, 0, &[self.set], &[]);
                commands(&mut Commands {
                    plain: self,
                    buffer,
                    bound: vk::Pipeline::null(),
                });
            })?;
        }
        Ok(())
    }
}

impl Drop for Plain {
    fn drop(&mut self) {
        // SAFETY: no frame that uses these is in flight, and destroying a null handle does nothing.
        unsafe {
            for &pipeline in &self.pipelines {
                self.device.destroy_pipeline(pipeline, None);
            }
            self.device.destroy_descriptor_pool(self.pool, None);
            self.device.destroy_pipeline_layout(self.layout, None);
            self.device
                .destroy_descriptor_set_layout(self.set_layout, None);
        }
    }
}

/// A command buffer that is being recorded, with a [`Plain`]'s set bound.
pub struct Commands<'a> {
    plain: &'a Plain,
    buffer: vk::CommandBuffer,
    bound: vk::Pipeline,
}

impl Commands<'_> {
    /// Sets the push constants, from offset 0, for the dispatches that follow.
    pub fn push(&mut self, words: &[u32]) {
        let (plain, bytes) = (self.plain, bytemuck::cast_slice(words));
        assert!(bytes.len() <= PUSH_CONSTANT_BYTES as usize);
        let stage = vk::ShaderStageFlags::COMPUTE;
        // SAFETY: the bytes lie inside the layout's range.
        unsafe {
            plain
                .device
                .cmd_push_constants(self.buffer, plain.layout, stage, 0, bytes)
        };
    }

    pub fn dispatch(&mut self, pipeline: vk::Pipeline, [x, y, z]: [u32; 3]) {
        self.bind(pipeline);
        // SAFETY: a pipeline and its set are bound.
        unsafe { self.plain.device.cmd_dispatch(self.buffer, x, y, z) };
    }

    /// Dispatches the grid that starts at `arguments[word]`.
    pub fn dispatch_indirect(
        &mut self,
        pipeline: vk::Pipeline,
        arguments: &Buffer<u32>,
        word: u32,
    ) {
        assert!(word as usize + 3 <= arguments.len());
        self.bind(pipeline);
        let offset = arguments.byte_offset() + 4 * u64::from(word);
        // SAFETY: a pipeline and its set are bound, and the three words lie inside the buffer.
        unsafe {
            self.plain
                .device
                .cmd_dispatch_indirect(self.buffer, arguments.raw(), offset)
        };
    }

    /// Makes what dispatches wrote so far visible to later ones.
    pub fn barrier(&mut self) {
        self.barrier_also_before(vk::PipelineStageFlags::empty(), vk::AccessFlags::empty());
    }

    /// A barrier after which what was written may also be read as indirect arguments.
    pub fn barrier_before_indirect(&mut self) {
        self.barrier_also_before(
            vk::PipelineStageFlags::DRAW_INDIRECT,
            vk::AccessFlags::INDIRECT_COMMAND_READ,
        );
    }

    fn barrier_also_before(&mut self, stage: vk::PipelineStageFlags, access: vk::AccessFlags) {
        let compute = vk::PipelineStageFlags::COMPUTE_SHADER;
        let barrier = vk::MemoryBarrier::default()
            .src_access_mask(vk::AccessFlags::SHADER_WRITE)
            .dst_access_mask(vk::AccessFlags::SHADER_READ | vk::AccessFlags::SHADER_WRITE | access);
        let flags = vk::DependencyFlags::empty();
        // SAFETY: every compute queue supports these stages.
        unsafe {
            let device = &self.plain.device;
            device.cmd_pipeline_barrier(
                self.buffer,
                compute,
                compute | stage,
                flags,
                &[barrier],
                &[],
                &[],
            );
        }
    }

    fn bind(&mut self, pipeline: vk::Pipeline) {
        if std::mem::replace(&mut self.bound, pipeline) != pipeline {
            let point = vk::PipelineBindPoint::COMPUTE;
            // SAFETY: the pipeline was made with the layout that the set is bound with.
            unsafe {
                self.plain
                    .device
                    .cmd_bind_pipeline(self.buffer, point, pipeline)
            };
        }
    }
}
