// The camera and the sky of the scene "waves". The eye looks along z.

layout(push_constant) uniform View { float aspect; };

const vec3 eye = vec3(0, 3.2, 0);
const float half_height = 0.4;  // of the view, at distance 1
const float horizon = -0.25;    // on the screen
const vec3 sun = normalize(vec3(0.22, 0.085, 1));

vec3 sky(vec3 ray) {
  float up = max(ray.y, 0), sunward = max(dot(ray, sun), 0);
  vec3 rgb = mix(vec3(0.95, 0.36, 0.16), vec3(0.3, 0.2, 0.4), smoothstep(-0.06, 0.2, up));
  rgb = mix(rgb, vec3(0.03, 0.1, 0.3), smoothstep(0.08, 0.55, up));
  return rgb + vec3(1, 0.55, 0.2) *
      (0.5 * pow(sunward, 40) + 1.5 * pow(sunward, 500) + 14 * smoothstep(0.9994, 0.9997, sunward));
}

vec4 develop(vec3 light) { return vec4(pow(1 - exp(-1.3 * light), vec3(0.6)), 1); }
