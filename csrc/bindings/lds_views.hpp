// Checked views of the Python side's `Sequences`, `Stack` and `UpdateRules`, each of which keeps
// its arrays alive, and the way back from the core's types to arrays.
#pragma once

#include <optional>

#include "bindings/common.hpp"
#include "lds/training_set.hpp"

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
  // Throws unless the shapes agree and, if `m` is given, there are m channels.
  explicit StackView(const py::object& stack, Index m = -1);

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

class RulesView : public UpdateRules {
 public:
  RulesView(const py::object& rules, Index m);

 private:
  std::optional<Array<>> units_;
};

// Runs `work` as a parallel_for of its own, so that Ctrl-C can cancel it.
template <class Work>
void run_alone(const Workers& workers, Work work) {
  parallel_for(workers, 1, [&](Index, int) { work(); });
}

// A copy of a vector that must have this size.
Column to_column(const py::object& values, Index size, const char* name);

Array<> to_array(const Column& values);
Array<> to_array(RowMatrix&& values);  // it takes over their memory

// One field of every item, as an array with the item as its first axis.
template <class Item, class Field>
Array<> stacked(const std::vector<Item>& items, Field Item::* field) {
  Shape shape{static_cast<Index>(items.size())};
  if constexpr (!std::is_same_v<Field, double>) shape.push_back((items[0].*field).rows());
  if constexpr (std::is_same_v<Field, Matrix>) shape.push_back((items[0].*field).cols());
  Array<> array(shape);
  double* to = array.mutable_data();
  for (const Item& item : items) {
    if constexpr (std::is_same_v<Field, double>) {
      *to++ = item.*field;
    } else {
      to = write_rows(item.*field, to);
    }
  }
  return array;
}

// The fields of a `Stack`.
py::tuple to_stack(const std::vector<Texture>& models);

// The fields of a `MixtureParams`.
py::tuple from_mixture(const Mixture& mixture);

// Training sets and the solver, which `bind_lds_learning` binds with the rest.
void bind_lds_solver(py::module_& module);

}  // namespace dtcore
