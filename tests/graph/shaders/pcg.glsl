#ifndef PCG_GLSL
#define PCG_GLSL

uint pcg(uint value) {
    value = value * 747796405u + 2891336453u;
    value = ((value >> ((value >> 28) + 4)) ^ value) * 277803737u;
    return (value >> 22) ^ value;
}

#endif
