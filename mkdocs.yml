site_name: simdeck
site_dir: build/site
use_directory_urls: false  # So that it can be read from the folder, with no server.
hooks: [docs/site_hooks.py]
exclude_docs: |
  /*.py
  __pycache__/
theme:
  name: material
  font: false
  features: [navigation.sections, content.code.copy]
plugins: [search, offline]
markdown_extensions:
  - pymdownx.superfences
  - toc: {permalink: true}
validation: {omitted_files: warn, anchors: warn}
nav:
  - index.md
  - Tutorials: [tutorial-ablation.md, tutorial-smac.md]
  - Using it: [configs.md, runs.md, wrappers.md, own-rewards.md, vector.md, training.md, learner.md, suites.md, reports.md, integrations.md]
  - MetaDrive: [metadrive.md, metadrive-multi.md, metadrive-macro.md, scenarios.md, hazards.md]
  - CARLA: [carla.md, carla-driving.md, carla-standin.md]
  - StarCraft II: [smac.md, sc2.md, sc2-features.md]
  - NES: [nes.md]
  - Evidence: [engines.md, performance.md]
  - Reference: [options.md, api.md, own-env.md, architecture.md, compatibility.md]
