# What ./dev bench installs into .env/jax. Unpinned: reel is compared with the newest JAX.
name: reel-jax
channels:
  - conda-forge
  - nodefaults
dependencies:
  - jax>=0.9
  - jaxlib=*=cpu*
  - optax
