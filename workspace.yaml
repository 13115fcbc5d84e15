load_from:
  - python_module:
      module_name: petro_pipeline.definitions
      location_name: petro
