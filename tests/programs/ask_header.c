// Answers each line "VENDOR|TYPE|GENERATION|MODEL|MAX_GROUP_SIZE SKIP SIZE..." from PROBLEM of tuned.h, with
// a line that holds the whole plan. A name of "-" is left out.
#include "tuned.h"

static const char* next_name(char* line) {
  const char* name = strtok(line, "|");
  return strcmp(name, "-") == 0 ? NULL : name;
}

static void print_plan(const tunefarm_plan* plan) {
  printf("%s %s | %s |", plan->match, plan->config, plan->options);
  for (const char* c = plan->source; *c; ++c) printf(*c == '\n' ? "~" : "%c", *c);
  for (size_t i = 0; i < plan->argument_count; ++i) {
    const tunefarm_plan_argument* argument = &plan->arguments[i];
    printf("| %s %s %zu ", argument->name, argument->type, argument->bytes);
    const int has_value = argument->access == TUNEFARM_SCALAR || argument->fill == TUNEFARM_CONSTANT;
    for (size_t byte = 0; has_value && byte < argument->bytes / argument->count; ++byte)
      printf("%02x", argument->value[byte]);
  }
  for (size_t i = 0; i < plan->launch_count; ++i) {
    const tunefarm_plan_launch* launch = &plan->launches[i];
    printf("| %s", launch->kernel);
    for (size_t j = 0; j < launch->argument_count; ++j) printf(" %d", launch->arguments[j]);
    for (unsigned axis = 0; axis < launch->dimensions; ++axis)
      printf(" %zu/%zu", launch->global[axis], launch->local[axis]);
  }
}

int main(void) {
  char line[1000];
  while (fgets(line, sizeof line, stdin)) {
    tunefarm_device device;
    memset(&device, 0, sizeof device);
    device.vendor = next_name(line);
    device.type = next_name(NULL);
    device.generation = next_name(NULL);
    device.model = next_name(NULL);
    device.max_group_size = atoll(strtok(NULL, " "));
    const int skip = atoi(strtok(NULL, " "));
    int64_t sizes[8];
    for (int i = 0; i < PROBLEM()->size_count; ++i) sizes[i] = atoll(strtok(NULL, " "));
    tunefarm_plan plan;
    if (tunefarm_make_plan(PROBLEM(), &device, sizes, skip, &plan)) print_plan(&plan);
    puts("");
    tunefarm_release_plan(&plan);
  }
  return 0;
}
