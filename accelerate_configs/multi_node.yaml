# Several machines, each with a launcher of its own. Pass --num_machines, --num_processes (of all machines together),
# --main_process_ip (of machine 0) and this machine's --machine_rank.
compute_environment: LOCAL_MACHINE
distributed_type: MULTI_GPU
gpu_ids: all
main_process_port: 29500
mixed_precision: "no"
rdzv_backend: static
same_network: true
