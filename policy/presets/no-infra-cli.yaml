# It stops a mistake, not an attack: a renamed copy runs, and any interpreter can open a socket.
# What a sandbox can reach is up to its network section.
name: no-infra-cli
description: Refuses to run network, cloud and cluster clients

exec:
  deny:
    - "{curl,wget,nc,ncat,netcat,socat,telnet,ftp}"
    - "{ssh,scp,sftp,rsync,rclone}"
    - "{aws,az,gcloud,gsutil,doctl,flyctl}"
    - "{kubectl,helm,docker,podman}"
    - "{terraform,tofu,pulumi,ansible,ansible-playbook,vault}"
