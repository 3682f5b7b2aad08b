# Several GPUs on one machine. Pass --num_processes, one for each GPU.
compute_environment: LOCAL_MACHINE
distributed_type: MULTI_GPU
gpu_ids: all
mixed_precision: "no"
num_machines: 1
