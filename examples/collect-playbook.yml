# Saves a capture of each host in the group roce_hosts to captures/, beside this file.
- name: Collect RoCE settings
  hosts: roce_hosts
  gather_facts: false
  tasks:
    - name: Run the collector
      ansible.builtin.command:
        cmd: sh
        stdin: "{{ lookup('ansible.builtin.pipe', 'rocelint collect linux') }}"
      become: true
      changed_when: false
      register: capture

    - name: Make the folder
      ansible.builtin.file:
        path: "{{ playbook_dir }}/captures"
        state: directory
        mode: "0755"
      delegate_to: localhost
      run_once: true

    - name: Save the capture
      ansible.builtin.copy:
        content: "{{ capture.stdout }}\n"
        dest: "{{ playbook_dir }}/captures/{{ inventory_hostname }}.txt"
        mode: "0644"
      delegate_to: localhost
