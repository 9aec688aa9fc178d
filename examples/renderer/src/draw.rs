//! The renderer's own pass: one indirect draw, whose vertex shader reads fanout's particle buffer.

use std::io::Cursor;

use ash::{Device, vk};

use crate::Outcome;
use crate::cleanup::Cleanup;
use crate::fireworks::Fireworks;
use crate::target::{LIGHT_FORMAT, LIGHT_LAYOUT, Target};

const VERTEX_SHADER: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/streak.vert.spv"));
const FRAGMENT_SHADER: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/streak.frag.spv"));
const NIGHT_SKY: [f32; 4] = [0.001, 0.0015, 0.005, 1.0];

pub struct StreakPass {
    pub render_pass: vk::RenderPass,
    layout: vk::PipelineLayout,
    pipeline: vk::Pipeline,
    /// One for each of the particle lists.
    sets: Vec<vk::DescriptorSet>,
    _cleanup: Cleanup,
}

impl StreakPass {
    pub fn new(device: &Device, fireworks: &Fireworks) -> Outcome<Self> {
        let mut cleanup = Cleanup::default();
        let render_pass = cleanup.own(
            device,
            create_render_pass(device)?,
            Device::destroy_render_pass,
        );
        let (set_layout, sets) = create_sets(device, fireworks, &mut cleanup)?;

        let view_size = [vk::PushConstantRange::default()
            .stage_flags(vk::ShaderStageFlags::VERTEX)
            .size(size_of::<[f32; 2]>() as u32)];
        let set_layouts = [set_layout];
        let info = vk::PipelineLayoutCreateInfo::default()
            .set_layouts(&set_layouts)
            .push_constant_ranges(&view_size);
        // SAFETY: the set layout is alive.
        let layout = cleanup.own(
            device,
            unsafe { device.create_pipeline_layout(&info, None)? },
            Device::destroy_pipeline_layout,
        );
        let pipeline = cleanup.own(
            device,
            create_pipeline(device, render_pass, layout)?,
            Device::destroy_pipeline,
        );
        Ok(Self {
            render_pass,
            layout,
            pipeline,
            sets,
            _cleanup: cleanup,
        })
    }

    /// # Safety
    /// `commands` is recording, after a barrier that shows it this frame's particles.
    pub unsafe fn record(
        &self,
        device: &Device,
        commands: vk::CommandBuffer,
        target: &Target,
        fireworks: &Fireworks,
    ) {
        let [width, height] = target.size;
        let area = vk::Rect2D::from(vk::Extent2D { width, height });
        let size = target.size.map(|side| side as f32);
        let sky = [vk::ClearValue {
            color: vk::ClearColorValue { float32: NIGHT_SKY },
        }];
        let begin = vk::RenderPassBeginInfo::default()
            .render_pass(self.render_pass)
            .framebuffer(target.framebuffer)
            .render_area(area)
            .clear_values(&sky);
        let (graphics, arguments) = (vk::PipelineBindPoint::GRAPHICS, &fireworks.draw_arguments);
        // SAFETY: the caller's promise; this frame's recorder used both buffers, so they outlive it.
        unsafe {
            device.cmd_begin_render_pass(commands, &begin, vk::SubpassContents::INLINE);
            device.cmd_bind_pipeline(commands, graphics, self.pipeline);
            device.cmd_set_viewport(
                commands,
                0,
                &[vk::Viewport::default()
                    .width(size[0])
                    .height(size[1])
                    .max_depth(1.0)],
            );
            device.cmd_set_scissor(commands, 0, &[area]);
            device.cmd_bind_descriptor_sets(
                commands,
                graphics,
                self.layout,
                0,
                &[self.sets[fireworks.newest]],
                &[],
            );
            device.cmd_push_constants(
                commands,
                self.layout,
                vk::ShaderStageFlags::VERTEX,
                0,
                bytemuck::bytes_of(&size),
            );
            device.cmd_draw_indirect(commands, arguments.raw(), arguments.byte_offset(), 1, 0);
            device.cmd_end_render_pass(commands);
        }
    }
}

fn create_render_pass(device: &Device) -> Outcome<vk::RenderPass> {
    let attachments = [vk::AttachmentDescription::default()
        .format(LIGHT_FORMAT)
        .samples(vk::SampleCountFlags::TYPE_1)
        .load_op(vk::AttachmentLoadOp::CLEAR)
        .stencil_load_op(vk::AttachmentLoadOp::DONT_CARE)
        .final_layout(LIGHT_LAYOUT)];
    let colours = [vk::AttachmentReference::default().layout(LIGHT_LAYOUT)];
    let subpasses = [vk::SubpassDescription::default().color_attachments(&colours)];
    // The last frame's kernels read the image that this pass clears.
    let dependencies = [vk::SubpassDependency::default()
        .src_subpass(vk::SUBPASS_EXTERNAL)
        .src_stage_mask(vk::PipelineStageFlags::COMPUTE_SHADER | vk::PipelineStageFlags::TRANSFER)
        .dst_stage_mask(vk::PipelineStageFlags::COLOR_ATTACHMENT_OUTPUT)
        .dst_access_mask(
            vk::AccessFlags::COLOR_ATTACHMENT_READ | vk::AccessFlags::COLOR_ATTACHMENT_WRITE,
        )];
    let info = vk::RenderPassCreateInfo::default()
        .attachments(&attachments)
        .subpasses(&subpasses)
        .dependencies(&dependencies);
    // SAFETY: every device can blend into this format.
    Ok(unsafe { device.create_render_pass(&info, None)? })
}

fn create_sets(
    device: &Device,
    fireworks: &Fireworks,
    cleanup: &mut Cleanup,
) -> Outcome<(vk::DescriptorSetLayout, Vec<vk::DescriptorSet>)> {
    const KIND: vk::DescriptorType = vk::DescriptorType::STORAGE_BUFFER;
    let count = fireworks.lists.len() as u32;
    let bindings = [vk::DescriptorSetLayoutBinding::default()
        .descriptor_type(KIND)
        .descriptor_count(1)
        .stage_flags(vk::ShaderStageFlags::VERTEX)];
    let sizes = [vk::DescriptorPoolSize {
        ty: KIND,
        descriptor_count: count,
    }];
    // SAFETY: the pool has room for the sets, and a list's items start at an offset that any device allows.
    unsafe {
        let layout = device.create_descriptor_set_layout(
            &vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings),
            None,
        )?;
        cleanup.own(device, layout, Device::destroy_descriptor_set_layout);
        let pool = device.create_descriptor_pool(
            &vk::DescriptorPoolCreateInfo::default()
                .max_sets(count)
                .pool_sizes(&sizes),
            None,
        )?;
        cleanup.own(device, pool, Device::destroy_descriptor_pool);
        let layouts = fireworks.lists.each_ref().map(|_| layout);
        let sets = device.allocate_descriptor_sets(
            &vk::DescriptorSetAllocateInfo::default()
                .descriptor_pool(pool)
                .set_layouts(&layouts),
        )?;
        for (&set, list) in sets.iter().zip(&fireworks.lists) {
            let items = list.items();
            let buffer = [vk::DescriptorBufferInfo {
                buffer: items.raw(),
                offset: items.byte_offset(),
                range: items.byte_len(),
            }];
            device.update_descriptor_sets(
                &[vk::WriteDescriptorSet::default()
                    .dst_set(set)
                    .descriptor_type(KIND)
                    .buffer_info(&buffer)],
                &[],
            );
        }
        Ok((layout, sets))
    }
}

fn create_pipeline(
    device: &Device,
    render_pass: vk::RenderPass,
    layout: vk::PipelineLayout,
) -> Outcome<vk::Pipeline> {
    let mut modules = Cleanup::default();
    let mut stage = |stage, bytes| -> Outcome<_> {
        let code = ash::util::read_spv(&mut Cursor::new(bytes))?;
        // SAFETY: the build script compiled the code.
        let module = unsafe {
            device.create_shader_module(&vk::ShaderModuleCreateInfo::default().code(&code), None)?
        };
        let module = modules.own(device, module, Device::destroy_shader_module);
        Ok(vk::PipelineShaderStageCreateInfo::default()
            .stage(stage)
            .module(module)
            .name(c"main"))
    };
    let stages = [
        stage(vk::ShaderStageFlags::VERTEX, VERTEX_SHADER)?,
        stage(vk::ShaderStageFlags::FRAGMENT, FRAGMENT_SHADER)?,
    ];
    let vertex_input = vk::PipelineVertexInputStateCreateInfo::default();
    let assembly = vk::PipelineInputAssemblyStateCreateInfo::default()
        .topology(vk::PrimitiveTopology::TRIANGLE_STRIP);
    let viewport = vk::PipelineViewportStateCreateInfo::default()
        .viewport_count(1)
        .scissor_count(1);
    let rasterization = vk::PipelineRasterizationStateCreateInfo::default().line_width(1.0);
    let multisample = vk::PipelineMultisampleStateCreateInfo::default()
        .rasterization_samples(vk::SampleCountFlags::TYPE_1);
    let additive = [vk::PipelineColorBlendAttachmentState::default()
        .blend_enable(true)
        .src_color_blend_factor(vk::BlendFactor::ONE)
        .dst_color_blend_factor(vk::BlendFactor::ONE)
        .dst_alpha_blend_factor(vk::BlendFactor::ONE)
        .color_write_mask(vk::ColorComponentFlags::RGBA)];
    let blend = vk::PipelineColorBlendStateCreateInfo::default().attachments(&additive);
    let dynamic = vk::PipelineDynamicStateCreateInfo::default()
        .dynamic_states(&[vk::DynamicState::VIEWPORT, vk::DynamicState::SCISSOR]);
    let info = vk::GraphicsPipelineCreateInfo::default()
        .stages(&stages)
        .vertex_input_state(&vertex_input)
        .input_assembly_state(&assembly)
        .viewport_state(&viewport)
        .rasterization_state(&rasterization)
        .multisample_state(&multisample)
        .color_blend_state(&blend)
        .dynamic_state(&dynamic)
        .layout(layout)
        .render_pass(render_pass);
    // SAFETY: everything that the info points to outlives the call.
    let pipelines =
        unsafe { device.create_graphics_pipelines(vk::PipelineCache::null(), &[info], None) };
    Ok(pipelines.map_err(|(_, error)| error)?[0])
}
