// This part walks a problem's table of decisions: the steps of each group that the device is in, in order.

typedef struct {
  const tunefarm_problem* problem;
  const int64_t* sizes;
  tfh_machine machine;
  unsigned char* is_out;  // for each variant, whether it was met before or has failed on this model
  int skip;
  tunefarm_plan* plan;
} tfh_walk;

// Returns the next letter or digit in lower case, or 0 at the end.
static inline int tfh_next_letter(const char** text) {
  while (*text && **text) {
    const int c = (unsigned char)*(*text)++;
    if (c >= 'A' && c <= 'Z') return c - 'A' + 'a';
    if ((c >= 'a' && c <= 'z') || (c >= '0' && c <= '9') || c > 127) return c;
  }
  return 0;
}

static inline int tfh_is_named(const char* wanted, const char* given) {
  if (!wanted) return 1;
  for (int letter = 1; letter != 0;) {
    letter = tfh_next_letter(&wanted);
    if (letter != tfh_next_letter(&given)) return 0;
  }
  return 1;
}

static inline int tfh_is_unknown(const char* name) {
  return tfh_is_named("", name) || tfh_is_named("unknown", name);
}

static inline int tfh_may_be(const char* wanted, const char* given) {
  return tfh_is_unknown(given) || tfh_is_named("unknown", wanted) || tfh_is_named(wanted, given);
}

// PoCL puts its own words before a CPU's name: "pthread-haswell-NAME".
static inline int tfh_is_model(const char* wanted, const char* given) {
  const int is_of_pocl = given && (strncmp(given, "pthread-", 8) == 0 || strncmp(given, "cpu-", 4) == 0);
  while (given && !tfh_is_named(wanted, given)) given = is_of_pocl ? strchr(given + 1, '-') : NULL;
  return given != NULL;
}

static inline int tfh_is_in_group(const tunefarm_device* group, const tunefarm_device* device) {
  if (group->model) {
    return tfh_is_model(group->model, device->model) && tfh_may_be(group->vendor, device->vendor) &&
           tfh_may_be(group->type, device->type) && tfh_may_be(group->generation, device->generation);
  }
  // No other device can speak for one of an unknown generation.
  if (group->type && tfh_is_unknown(device->generation)) return 0;
  return tfh_is_named(group->vendor, device->vendor) && tfh_is_named(group->type, device->type) &&
         tfh_is_named(group->generation, device->generation);
}

static inline void tfh_describe(const tunefarm_device* given, const tunefarm_device* group, tfh_value* to) {
  const char* const names[] = {group->vendor ? group->vendor : given->vendor,
                               group->type ? group->type : given->type,
                               group->generation ? group->generation : given->generation};
  for (int i = 0; i < 3; ++i, ++to) {
    to->kind = TFH_TEXT;
    to->text = names[i] ? names[i] : "unknown";
  }
#define TFH_LIMIT(name) *to++ = tfh_integer(given->name > 0 ? given->name : given->name < 0 ? 0 : group->name)
  TFH_LIMIT(max_group_size);
  TFH_LIMIT(max_group_size_x);
  TFH_LIMIT(max_group_size_y);
  TFH_LIMIT(max_group_size_z);
  TFH_LIMIT(local_memory);
  TFH_LIMIT(max_buffer);
  TFH_LIMIT(compute_units);
  TFH_LIMIT(vector_width);
  TFH_LIMIT(has_float64);
  TFH_LIMIT(has_half);
#undef TFH_LIMIT
}

// Returns the product of the factors by which the sizes differ: 1 at the row's own size, and more elsewhere.
static inline double tfh_distance(const tfh_walk* walk, int row) {
  const tfh_value* tuned = walk->problem->constants + walk->problem->rows[row].first_size;
  double distance = 1;
  for (int i = 0; i < walk->problem->size_count; ++i) {
    const double a = 1 + (double)walk->sizes[i], b = 1 + (double)tuned[i].integer;
    distance *= b <= 0 ? 2.718281828459045 : a > b ? a / b : b / a;
  }
  return distance;
}

// A condition that cannot be evaluated does not hold.
static inline int tfh_holds(tfh_machine* m, int condition) {
  m->failed = 0;
  return tfh_truth(tfh_evaluate(m, condition)) && !m->failed;
}

// Each tfh_try_ function returns 1 once the walk has its plan.
static inline int tfh_try_candidate(tfh_walk* walk, const tfh_candidate* candidate) {
  const tunefarm_problem* p = walk->problem;
  if (walk->is_out[candidate->variant]) return 0;
  walk->is_out[candidate->variant] = 1;
  for (int i = 0; i < candidate->conditions.count; ++i) {
    if (!tfh_holds(&walk->machine, p->indices[candidate->conditions.first + i])) return 0;
  }
  if (!tfh_plan(&walk->machine, p, candidate->variant, walk->plan)) return 0;
  walk->plan->reference = candidate->reference;
  for (int i = 0; i < candidate->verified.count && !walk->plan->is_verified; ++i)
    walk->plan->is_verified = tfh_holds(&walk->machine, p->indices[candidate->verified.first + i]);
  if (walk->skip-- <= 0) return 1;
  tunefarm_release_plan(walk->plan);
  return 0;
}

static inline int tfh_try_row(tfh_walk* walk, int row) {
  const tunefarm_problem* p = walk->problem;
  const tfh_branch* branch = p->branches + p->rows[row].branches.first;
  while (branch->when >= 0 && !tfh_holds(&walk->machine, branch->when)) ++branch;
  for (int i = 0; i < branch->candidates.count; ++i) {
    if (tfh_try_candidate(walk, p->candidates + branch->candidates.first + i)) return 1;
  }
  return 0;
}

// Takes the rows ring by ring, from the nearest outwards, so that equally far rows keep their order.
static inline int tfh_try_by_distance(tfh_walk* walk, const tfh_step* step) {
  const int first = step->rows.first, end = first + step->rows.count;
  for (double inner = 0, outer = 0;; inner = outer) {
    double nearest = -1;
    for (int row = first; row < end; ++row) {
      const double distance = tfh_distance(walk, row);
      if (distance > inner && (nearest < 0 || distance < nearest)) nearest = distance;
    }
    if (nearest < 0) return 0;
    outer = nearest * (1 + 1e-14);
    for (int row = first; row < end; ++row) {
      const double distance = tfh_distance(walk, row);
      if (distance <= inner || distance > outer) continue;
      if (tfh_try_row(walk, row)) return 1;
      if (step->selection == TFH_NEAREST) return 0;
    }
  }
}

static inline int tfh_try_step(tfh_walk* walk, const tfh_step* step) {
  if (step->selection == TFH_NEAREST || step->selection == TFH_NEAREST_FIRST)
    return tfh_try_by_distance(walk, step);
  for (int row = step->rows.first; row < step->rows.first + step->rows.count; ++row) {
    if ((step->selection == TFH_ALL_ROWS || tfh_distance(walk, row) == 1) && tfh_try_row(walk, row)) return 1;
  }
  return 0;
}

static inline int tfh_try_groups(tfh_walk* walk, const tunefarm_device* given) {
  const tunefarm_problem* p = walk->problem;
  tfh_value* const described = walk->machine.variables + p->size_count + p->parameter_count;
  tunefarm_device device = *given;
  for (const tfh_group* group = p->groups; group < p->groups + p->group_count; ++group) {
    if (!tfh_is_in_group(&group->device, &device)) continue;
    if (described->kind != TFH_TEXT) {
      tfh_describe(given, &group->device, described);
      device.vendor = described[0].text;
      device.type = described[1].text;
      device.generation = described[2].text;
    }
    for (int i = 0; i < group->steps.count; ++i) {
      if (!tfh_try_step(walk, p->steps + group->steps.first + i)) continue;
      walk->plan->match = group->match;
      return 1;
    }
    for (int i = 0; i < group->failed.count; ++i) walk->is_out[p->indices[group->failed.first + i]] = 1;
  }
  return 0;
}

static inline int tunefarm_make_plan(const tunefarm_problem* problem, const tunefarm_device* device,
                                     const int64_t* sizes, int skip, tunefarm_plan* plan) {
  const size_t device_variables = 13;
  tfh_value* variables = (tfh_value*)calloc(
      (size_t)problem->size_count + (size_t)problem->parameter_count + device_variables, sizeof(tfh_value));
  unsigned char* is_out = (unsigned char*)calloc((size_t)problem->variant_count + 1, 1);
  const tfh_machine machine = {
      problem->nodes, problem->indices, problem->constants, problem->power, variables, NULL, NULL, 0, 0};
  tfh_walk walk = {problem, sizes, machine, is_out, skip, plan};
  int can_choose = variables && is_out;
  for (int i = 0; i < problem->size_count && can_choose; ++i) {
    variables[i] = tfh_integer(sizes[i]);
    can_choose = sizes[i] >= 0;
  }
  memset(plan, 0, sizeof *plan);
  const int has_chosen = can_choose && tfh_try_groups(&walk, device);
  tfh_free_lists(&walk.machine);
  free(variables);
  free(is_out);
  return has_chosen;
}
