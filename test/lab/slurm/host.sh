# The first process of the host. It runs in new namespaces, and $1 is the cluster's folder.
cd "$1"
umask 022
echo head >/proc/sys/kernel/hostname

mkdir -p etc home/user run/munge run/slurmctld run/slurmrestd
echo '127.0.0.1 head localhost' >etc/hosts
id=0
for name in root slurm slurmrestd monitor user; do
  echo "$name:x:$id:$id::/home/$name:/bin/sh" >>etc/passwd
  echo "$name:x:$id:" >>etc/group
  id=$((id ? id + 1 : 1001))
done
for path in etc/hosts etc/passwd etc/group etc/slurm run home; do
  mount --no-mtab --bind "$path" "/$path"
done

for key in /etc/slurm/munge.key /etc/slurm/jwt.key; do
  (umask 077 && head -c 32 /dev/urandom >"$key")
done
chmod a+rx /etc/slurm /etc/slurm/*.sh
chmod a+r /etc/slurm/slurm.conf
chown slurm /etc/slurm/jwt.key /run/slurmctld
chown slurmrestd /run/slurmrestd
chown user /home/user

touch ready
# A shell that waits also reaps orphans, without which Slurm would never see a job's last process go.
sleep infinity &
wait
