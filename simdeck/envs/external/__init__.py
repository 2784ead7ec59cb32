"""Any existing Gymnasium or PettingZoo env, under the same YAML."""
