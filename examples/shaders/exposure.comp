// A scene to meter, and the tone mapping that uses the result.
#version 450
#pragma kernel PaintScene size(8, 8)
#pragma kernel ToneMap size(8, 8)
#include <fanout/threads.glsl>

layout(rgba32f) uniform image2D scene;
layout(rgba8) writeonly uniform image2D picture;

// Written by the histogram earlier in the frame.
readonly buffer Meter { float mean_log2_luminance; };

layout(push_constant) uniform Settings { float brightness; };

const vec3 SUN = normalize(vec3(0.35, 0.09, 1.0));
const vec4 BALL = vec4(-1.0, 0.9, 6.0, 0.9);

vec3 sky(vec3 direction) {
    float nearness = max(dot(direction, SUN), 0.0);
    vec3 air = mix(vec3(9.0, 4.0, 1.6), vec3(0.5, 1.0, 2.6), sqrt(clamp(2.0 * direction.y, 0.0, 1.0)));
    return air + vec3(1.0, 0.55, 0.2) * (25.0 * pow(nearness, 150.0) + 4000.0 * smoothstep(0.9996, 0.9998, nearness));
}

// The distance to the ball, or a negative number.
float hit_ball(vec3 origin, vec3 direction) {
    float along = dot(BALL.xyz - origin, direction);
    float inside = BALL.w * BALL.w - dot(BALL.xyz - origin, BALL.xyz - origin) + along * along;
    return inside > 0.0 ? along - sqrt(inside) : -1.0;
}

vec3 ground_or_sky(vec3 origin, vec3 direction) {
    if (direction.y >= 0.0) return sky(direction);
    float reach = -origin.y / direction.y;
    vec3 point = origin + reach * direction;
    float albedo = mod(floor(point.x) + floor(point.z), 2.0) == 0.0 ? 0.5 : 0.08;
    vec3 light = vec3(0.35, 0.45, 0.8) + (hit_ball(point, SUN) > 0.0 ? 0.0 : 1.0) * vec3(3.0, 1.6, 0.6);
    return mix(sky(vec3(direction.x, 0.0, direction.z)), albedo * light, exp(-0.0006 * reach * reach));
}

// A mirror ball on a tiled floor at sunset: about 17 stops from the shadow to the sun.
void PaintScene() {
    if (!fanout_in_bounds()) return;
    vec2 size = vec2(imageSize(scene));
    vec3 colour = vec3(0.0);
    for (int corner = 0; corner < 4; corner++) {
        vec2 place = (vec2(gl_GlobalInvocationID.xy) + 0.25 + 0.5 * vec2(corner % 2, corner / 2) - 0.5 * size) / size.y;
        vec3 origin = vec3(0.0, 1.3, 0.0);
        vec3 direction = normalize(vec3(place.x, -place.y - 0.05, 1.3));
        float reach = hit_ball(origin, direction);
        if (reach > 0.0) {
            origin += reach * direction;
            direction = reflect(direction, normalize(origin - BALL.xyz));
        }
        colour += (reach > 0.0 ? 0.7 : 1.0) * ground_or_sky(origin, direction) / 4.0;
    }
    imageStore(scene, ivec2(gl_GlobalInvocationID.xy), vec4(brightness * colour, 1.0));
}

// Brings the metered luminance to middle grey, and rolls the highlights off.
void ToneMap() {
    if (!fanout_in_bounds()) return;
    ivec2 pixel = ivec2(gl_GlobalInvocationID.xy);
    vec3 exposed = imageLoad(scene, pixel).rgb * (0.18 / (1.0 - 0.18)) * exp2(-mean_log2_luminance);
    imageStore(picture, pixel, vec4(exposed / (1.0 + exposed), 1.0));
}
