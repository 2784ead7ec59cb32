"""The overrides that complete a shipped preset, config or suite, where it leaves a file to its user."""

DEMO_TOWN = ["env.towns=[DemoTown]", "env.maps_dir=null"]
COMPLETIONS = {
    "carla_longest6": ["env.routes=random"],
    "drive_town01.yaml": DEMO_TOWN,
    "nes_rom": ["env.rom=/usr/share/nes/efp.nes"],
    "train_towns.yaml": DEMO_TOWN,
}
