// The sky is 1 unit high, with x = 0 in its middle and y = 0 on the ground.
struct Particle {
    vec2 position;
    vec2 velocity;
    vec3 colour;
    float seconds_left;
    // Not zero for a rocket, which bursts when its time is up.
    uint seed;
    float drag;
    vec2 padding;
};
