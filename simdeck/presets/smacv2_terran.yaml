# SMACv2's five Terran units against five, on the native engine; needs no StarCraft II.
extends: smacv2_protoss
env: {map: 10gen_terran}
