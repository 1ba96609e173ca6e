load_from:
  - python_module:
      module_name: bazaarghost_dagster.definitions
      location_name: bazaarghost
