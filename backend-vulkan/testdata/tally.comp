// Adds amount to x[0] once for each invocation, by way of subgroups and shared memory.
#version 450
#extension GL_EXT_buffer_reference : require
#extension GL_KHR_shader_subgroup_arithmetic : require

layout(local_size_x = 32, local_size_x_id = 0, local_size_y = 2) in;
layout(buffer_reference, std430, buffer_reference_align = 4) buffer Words { uint at[]; };
layout(push_constant) uniform Arguments {
	Words x;
	uint amount;
};
shared uint sums[SHARED];

#ifdef DESCRIPTOR
layout(binding = 0) buffer Bound { uint bound; };
#endif

void main() {
	sums[gl_LocalInvocationIndex] = subgroupAdd(amount);
	barrier();
	if (subgroupElect()) atomicAdd(x.at[0], sums[gl_LocalInvocationIndex]);
#ifdef DESCRIPTOR
	bound = 1;
#endif
}
