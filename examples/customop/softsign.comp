// Compile with: glslangValidator --target-env vulkan1.2 -o softsign.spv softsign.comp
#version 460
#extension GL_EXT_buffer_reference : require

layout(local_size_x = 128) in;
layout(buffer_reference, buffer_reference_align = 4) buffer Floats { float at[]; };
layout(push_constant) uniform Arguments { Floats y; Floats x; uint n; };

void main() {
    uint i = gl_GlobalInvocationID.x;
    if (i < n) {
        y.at[i] = x.at[i] / (1.0 + abs(x.at[i]));
    }
}
