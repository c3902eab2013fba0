// A small mixture of Gaussians at every pixel, over how the picture looks there.
//
// A component has a weight w, and a mean m and a variance v for each feature. With f the least
// variance allowed at the pixel and s the feature's variance over the whole scene, a look x costs
//
//   c = 1/2 sum((x - m)^2 / (v + f) + log((v + f) / s)) - log w.
//
// The pixel's surprise is the least of c + penalty max(log(enough / w), 0) over its components, so
// that one which is seldom seen explains little. It is learned by online EM with hard assignments.
#pragma once

#include "support/parallel.hpp"

namespace dtcore::background {

constexpr int kFeatures = 4, kComponents = 5, kParameters = 1 + 2 * kFeatures;
// Mixtures are stored as (pixels / kLanes, kComponents, kParameters, kLanes), on any CPU.
constexpr int kLanes = 16;

struct Scoring {
  const float* looks;   // (kFeatures, pixels)
  const float* floors;  // (kFeatures, pixels): f
  const float* enough;  // (pixels)
  const float* scene;   // (kFeatures): s
  float penalty;
  float match;  // a component may learn from looks within this squared Mahalanobis distance

  float* surprise;  // (pixels)
  float* matched;   // (pixels): the cheapest component that may learn the look, or -1
  float* usual;     // (kFeatures, pixels): the mean of the heaviest component
};

void score(const float* mixtures, Index pixels, const Scoring& job, const Workers& workers);

struct Learning {
  const float* looks;    // (kFeatures, pixels)
  const float* matched;  // (pixels): at -1, a new component takes the place of the lightest
  const float* rates;    // (pixels): the weight of this frame against all before it
  const float* first;    // (kFeatures): the variances of a new component
  float drift;           // the least rate at which a mean follows its looks
};

void learn(float* mixtures, Index pixels, const Learning& job, const Workers& workers);

}  // namespace dtcore::background
