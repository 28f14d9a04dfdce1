// An addon that says it was built for NODE_MODULE_VERSION 1. Node reads no more of `struct node_module` before it refuses.
static struct {
  int version;
  unsigned flags;
  void *rest[7];
} module = {.version = 1};

void node_module_register(void *module);

__attribute__((constructor)) static void announce(void) { node_module_register(&module); }
