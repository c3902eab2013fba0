// Checked views of the Python side's `Sequences` and `Stack`. Each keeps its arrays alive.
#pragma once

#include "bindings/common.hpp"
#include "lds/statistics.hpp"

namespace dtcore {

class SequencesView : public Sequences {
 public:
  // Throws unless every value lies inside the buffer and, if `m` is given, there are m channels.
  explicit SequencesView(const py::object& sequences, Index m = -1);

 private:
  py::array buffer_;
  Array<std::int64_t> offsets_, lengths_, channels_, missing_;
  Array<> contrast_floors_;
};

class StackView : public TextureStack {
 public:
  explicit StackView(const py::object& stack);

 private:
  std::vector<Array<>> arrays_;
};

class SourcesView : public Sources {
 public:
  // `sources` is (stack, index), with an index for each sequence of Y, which are of one length.
  SourcesView(const py::tuple& sources, const Sequences& Y);

 private:
  StackView stack_;
  Array<std::int64_t> index_;
};

}  // namespace dtcore
